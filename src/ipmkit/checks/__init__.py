"""Closed forms and identities, recomputed by a second route."""
