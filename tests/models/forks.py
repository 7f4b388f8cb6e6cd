"""Processes in which transformers and hf_tokplug are yet to be imported, but the slow packages under them are."""

import json
import subprocess
import sys
from contextlib import contextmanager

_SERVER = """
import json, os, sys, traceback
import scipy.optimize, sklearn.metrics, torch, torch._dynamo, torch.distributed.tensor
assert not {"transformers", "hf_tokplug"} & sys.modules.keys()
for request in sys.stdin:
    if os.fork() == 0:
        program, *sys.argv[1:] = json.loads(request)
        try:
            exec(program, {"__name__": "__main__", "json": json, "sys": sys})
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        sys.stdout.flush()
        os._exit(0)
    print("ended with", os.wait()[1], flush=True)
"""


@contextmanager
def forking_python():
    """Gives a function like `tests.processes.python`, which runs each program in a new fork of one process."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-c", _SERVER], encoding="utf-8", **pipes) as server:

        def python(program, *arguments):
            print(json.dumps([program, *arguments]), file=server.stdin, flush=True)
            lines = []
            for line in server.stdout:
                lines.append(line)
                if line.startswith("ended with"):
                    break
            assert lines[-1:] == ["ended with 0\n"], "".join(lines)
            return json.loads(lines[-2])

        yield python
