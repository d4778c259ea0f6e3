"""What an input may be. Input is checked here, once."""

from ipmkit.runtime.heap import keep_freed_memory

keep_freed_memory()  # here, since every numeric call passes this way and `--help` does not
