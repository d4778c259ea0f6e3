"""For each family of distances, the gradient of a result that NumPy has worked out."""
