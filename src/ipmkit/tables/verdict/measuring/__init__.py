"""A column measured, put into words and cut into cells, before any test."""
