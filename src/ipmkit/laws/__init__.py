"""Closed forms and checked quadrature for named distributions."""
