"""The runtime. Each task loads the script from the files that the component carries."""

import gc
import importlib
import importlib.util
import os
import sys
from pathlib import Path
from types import ModuleType

import _mr_native

import mr
from mr import Error, _bytecode
from mr._task import task

from . import modules
from .explain import explain_load
from .exports import Exports, Loaded, before_snapshot
from .host import WitHost
from .mounts import ENTRY, PACKAGES, SCRIPT, STDLIB
from .stand_ins import StandIns

# In the snapshot, these cost a task nothing to import. The rest of the library loads on demand.
_COMMON = """
    _strptime base64 bisect calendar collections copy csv encodings.ascii encodings.latin_1
    encodings.utf_8_sig fractions hashlib heapq ipaddress json math operator re statistics string
    textwrap urllib.parse zoneinfo mr.testing mr_component.instructions mr_component.patterns
"""


def _import_script() -> tuple[str, ModuleType]:
    name, path = Path(ENTRY).read_text("utf-8").split("\n")
    # A script named `random.py` must not hide the library's module, but a folder is a project.
    sys.path[:] = [*([SCRIPT] if path == "app.py" else []), STDLIB, PACKAGES]
    sys.argv[:] = [path]
    os.chdir(SCRIPT)
    spec = importlib.util.spec_from_file_location("app", SCRIPT + path)
    assert spec
    module = sys.modules["app"] = importlib.util.module_from_spec(spec)
    code = modules.Loader(spec.name, SCRIPT + path).get_code(spec.name)
    assert code
    _bytecode.modules[code.co_filename] = code
    exec(code, vars(module))
    return name, module


class WitWorld(Exports):
    loop = _mr_native
    serve_calls = _mr_native.serve
    expect_rows = _mr_native.expect_rows
    number_operations = _mr_native.number_operations

    def load(self) -> Loaded:
        try:
            name, module = _import_script()
        except (SyntaxError, ImportError) as error:
            # No input is to blame, so these are errors of usage.
            raise Error(explain_load(error)) from None
        gc.freeze()
        return Loaded.of(name, module)


task.connected = WitHost()
mr.words = _mr_native.words
for _name in _COMMON.split():
    importlib.import_module(_name)
modules.install()
sys.meta_path.insert(0, StandIns())
# These hold what the build saw.
sys.path_importer_cache.clear()
os.environ.clear()
before_snapshot()
