"""Which rows may change sides, and the splits that a test compares with the observed one."""
