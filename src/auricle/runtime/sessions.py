"""Opening ONNX Runtime sessions."""

import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, Self

import onnxruntime
from numpy.typing import NDArray

from auricle.errors import ModelError, OptionError
from auricle.models.cache import cached_folder
from auricle.options import MAX_THREADS, check_range, provider_name
from auricle.runtime.workers import Job

# Past this many threads the small products of a decoder step only get slower.
_MOST_DEFAULT_THREADS = 8


def usable_cores() -> int:
    """The cores that this process may use, by its affinity and its container's quota."""
    from loky import cpu_count

    return int(cpu_count())


def default_threads() -> int:
    """One for each usable core, up to 8."""
    return min(usable_cores(), _MOST_DEFAULT_THREADS)


def thread_count(asked: int | None) -> int:
    """The number asked for, checked, or else the default."""
    return check_range("threads", default_threads() if asked is None else asked, MAX_THREADS)


def find_provider(asked: str | None) -> str:
    """ONNX Runtime's name of a provider. Raises `OptionError` if the installed build lacks it."""
    available = {provider_name(name): name for name in onnxruntime.get_available_providers()}
    if asked and asked not in available:
        raise OptionError(
            f"provider {asked} is not in this build of ONNX Runtime, which has "
            f"{', '.join(available)}; install one that has it, such as onnxruntime-gpu for cuda"
        )
    return str(available[asked]) if asked else "CPUExecutionProvider"


class Session:
    """A graph, from a file or from its bytes. What its `provider` cannot run, the CPU does.

    ONNX Runtime fixes the threads when it opens a graph. It is opened with `threads`, and again
    for a job that has another number. The first is then closed, unless it has been used.
    """

    def __init__(self, graph: Path | bytes, threads: int = 1, provider: str | None = None) -> None:
        self.graph, self._provider = graph, find_provider(provider)
        self._session = _open(graph, threads, self._provider)
        self._opened, self._is_used = {threads: self._session}, False
        self._opening = threading.Lock()

    @classmethod
    def kept(cls, name: str, build: Callable[[], bytes]) -> Self:
        """Open a small graph that is built only once, as importing `onnx` outlasts a short clip."""

        def fill(folder: Path) -> None:
            (folder / f"{name}.onnx").write_bytes(build())

        try:
            graph = (cached_folder(f"graph-{name}", fill) / f"{name}.onnx").read_bytes()
        except ModelError:  # The cache cannot be written.
            graph = build()
        return cls(graph)

    @property
    def input_shapes(self) -> dict[str, list[int | str]]:
        """The shape of each input by its name. A free axis has a name in place of a size."""
        return {entry.name: entry.shape for entry in self._session.get_inputs()}

    @property
    def output_shapes(self) -> list[list[int | str]]:
        """The shape of each output, in their order."""
        return [entry.shape for entry in self._session.get_outputs()]

    def run(self, job: Job | None = None, /, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """All outputs for the named inputs. Raises `CancelledError` if `job` is cancelled."""
        if job:
            job.raise_if_cancelled()
        outputs: list[NDArray[Any]] = self._session_for(job).run(None, inputs)
        return outputs

    def _session_for(self, job: Job | None) -> Any:
        with self._opening:
            if job and job.threads not in self._opened:
                session = _open(self.graph, job.threads, self._provider)
                if not self._is_used:
                    self._session, self._opened = session, {}
                self._opened[job.threads] = session
            self._is_used = True
            return self._opened[job.threads] if job else self._session


@cache
def _share_working_memory() -> None:
    """One arena for all our sessions, which take turns. Each would else keep its own peak."""
    kind, place = onnxruntime.OrtAllocatorType.ORT_ARENA_ALLOCATOR, onnxruntime.OrtMemType.DEFAULT
    with suppress(RuntimeError):  # The host program has registered one, which does as well.
        onnxruntime.create_and_register_allocator(
            onnxruntime.OrtMemoryInfo("Cpu", kind, 0, place), onnxruntime.OrtArenaCfg({})
        )


def _open(graph: Path | bytes, threads: int, provider: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # Sessions take turns; one that spun on after its turn would slow the next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    # Shapes change at every decoder step, so a memory plan for each shape only piles up.
    options.enable_mem_pattern = False
    _share_working_memory()
    options.add_session_config_entry("session.use_env_allocators", "1")
    name = graph if isinstance(graph, Path) else "graph"
    try:
        session = onnxruntime.InferenceSession(graph, options, [provider], enable_fallback=False)
    except Exception as error:  # ONNX Runtime's errors share no narrower base.
        raise ModelError(f"{name}: cannot be opened: {str(error).splitlines()[0]}") from error
    if provider not in session.get_providers():  # ONNX Runtime would go on with the CPU alone.
        raise ModelError(f"{provider} did not start: its device or its libraries are missing")
    return session
