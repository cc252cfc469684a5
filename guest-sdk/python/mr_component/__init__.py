"""Joins a job to the WIT world. componentize-py imports one module of this package:

- `script` for the runtime, which loads a script in each task;
- `stdlib` to compile the runtime's standard library.

That import happens inside the interpreter that becomes the component, and every task starts from a
snapshot of the memory that it leaves.
"""

import sys

# A build's folders are mounted writable, and belong to another Python.
sys.dont_write_bytecode = True
sys.pycache_prefix = "/nowhere"
