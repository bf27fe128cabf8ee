"""A kernel in a process of this Python, whichever environment owns the user's kernelspecs."""

import atexit
import gc
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import Connection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from jupyter_client.manager import AsyncKernelManager

PRELOADED = ["vizattn_core.cli.preloaded"]
CAN_PRELOAD = sys.platform == "linux"  # Windows cannot fork, and macOS cannot safely


def preload() -> bool:
    """Start importing in the background, for kernels that are made with `preloaded`, if it can."""
    from multiprocessing import forkserver

    forkserver.set_forkserver_preload(PRELOADED)
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)  # or Ctrl-C would print its traceback
    try:
        forkserver.ensure_running()
    except OSError:  # its socket lies in TMPDIR, and a socket's path may be only so long
        return False
    finally:
        signal.signal(signal.SIGINT, handler)
    return True


class Kernel(AsyncKernelManager):
    """Imports from beside `notebook`, and notes what it reads. `threads` is its share of cores."""

    def __init__(self, notebook: Path, threads: int | None, preloaded: bool) -> None:
        super().__init__()
        self._secrets = TemporaryDirectory()
        self._file = Path(self._secrets.name) / "kernel.json"
        self._clients: list[Any] = []
        self._pipe, theirs = multiprocessing.Pipe()
        context: Any = multiprocessing.get_context("forkserver" if preloaded else "spawn")
        self._process = context.Process(
            target=_serve, args=(theirs, self._file, notebook, threads, dict(os.environ))
        )
        self._process.start()
        theirs.close()

    def connect(self) -> None:
        self._pipe.recv()  # the kernel has chosen its own ports, so two cannot take the same
        self.load_connection_file(str(self._file))

    def finish(self) -> set[str]:
        """Let the kernel flush its files and end. Gives the paths that it read."""
        self._pipe.send("What did you read?")
        reads = self._pipe.recv()
        self._clients[0].shutdown()
        self._process.join(timeout=10)
        return reads

    def kill(self) -> None:
        if self._process.is_alive():
            _kill_with_children(self._process.pid)

    def close(self) -> None:
        self.kill()
        self._process.join()
        for client in self._clients:
            client.stop_channels()
        self._pipe.close()
        self._secrets.cleanup()

    # What nbclient asks of a manager whose kernel is already running.

    @property
    def has_kernel(self) -> bool:
        return True

    def client(self, **options: Any) -> Any:
        self._clients.append(super().client(**options))
        return self._clients[-1]

    async def _async_is_alive(self) -> bool:
        return self._process.is_alive()

    is_alive = _async_is_alive


def _kill_with_children(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(pid)
        for process in [*kernel.children(recursive=True), kernel]:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _serve(
    pipe: Connection,
    file: Path,
    notebook: Path,
    threads: int | None,
    environment: Mapping[str, str],
) -> None:
    """The kernel's process."""
    if sys.platform != "win32":
        os.setsid()  # Ctrl-C reaches only the run, which then stops its kernels
    os.environ.clear()
    os.environ.update(environment)
    multiprocessing.set_start_method(None, force=True)  # the platform's own, as in any notebook
    reads: set[str] = set()
    threading.Thread(target=_answer, args=(pipe, reads), daemon=True).start()
    if threads:
        _limit_threads(threads)

    from ipykernel.kernelapp import IPKernelApp

    app = IPKernelApp.instance(connection_file=str(file), log_level="CRITICAL")
    app.parent_handle = app.interrupt = 0  # inherited, where a notebook started the run
    app.log_connection_info = lambda: None  # type: ignore[method-assign]
    app.initialize(["--HistoryManager.hist_file=:memory:"])
    shell: Any = app.shell
    shell.user_ns["__session__"] = str(notebook)  # as JupyterLab does
    sys.path.insert(0, str(notebook.parent))
    logging.getLogger("tornado.general").disabled = True  # it logs the shutdown as an error
    _note_reads(reads)
    pipe.send("ready")
    app.start()
    atexit._run_exitfuncs()  # multiprocessing would skip them, and lose a file left open
    gc.collect()
    gc.freeze()  # Python would collect several times more as it leaves


def _answer(pipe: Connection, reads: set[str]) -> None:
    """Tell the run what was read, when it asks. End when the run does, even if it was killed."""
    with suppress(EOFError, OSError):
        while pipe.recv():
            names = (getattr(module, "__dict__", {}) for module in list(sys.modules.values()))
            files = (one.get("__file__") for one in names)
            pipe.send(reads | {file for file in files if isinstance(file, str)})
    _kill_with_children(os.getpid())


def _limit_threads(threads: int) -> None:
    from threadpoolctl import threadpool_limits

    os.environ["OMP_NUM_THREADS"] = str(threads)  # for the libraries that are not yet loaded
    threadpool_limits(threads)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(threads)


def _note_reads(reads: set[str]) -> None:
    """From now on, add each file that Python opens to read, and each folder that it lists."""

    def note(event: str, details: tuple[Any, ...]) -> None:
        if event == "open":
            wanted = not details[2] & (os.O_WRONLY | os.O_RDWR)
        else:  # an import lists folders too, but what it finds is among the modules
            wanted = event in ("os.listdir", "os.scandir") and not _by_an_import()
        if wanted and isinstance(details[0], str | bytes | os.PathLike):
            reads.add(os.path.abspath(os.fsdecode(details[0])))  # noqa: PTH100

    sys.addaudithook(note)


def _by_an_import() -> bool:
    return sys._getframe(2).f_globals.get("__name__", "").startswith(("importlib", "_frozen_"))
