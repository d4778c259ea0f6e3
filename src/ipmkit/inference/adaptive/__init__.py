"""The default test: many views of the data under one permutation calibration.

Its three stages are separate, so that the middle one can run wherever the rows are:
`plan` fits features to a bounded sample of the pooled rows, without their labels; `unit_sums`
adds blocks of rows' features into their units; `calibration` scores every split from those sums.
"""
