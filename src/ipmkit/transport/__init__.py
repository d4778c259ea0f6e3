"""Line sweeps and flow solvers. Arrays in, arrays out."""
