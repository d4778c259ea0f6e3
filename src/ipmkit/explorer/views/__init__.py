"""The five views: each has controls, charts, and a frame for any state of the controls."""
