"""Opening a Transformers model, finding its tables, and swapping compressed ones in."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import torch
import transformers

from auricle.asr.registry import find_model, short_names
from auricle.compress.modules import TableEmbedding, TableOutput
from auricle.errors import AuricleError, ModelError, OptionError
from auricle.models.checkpoints import (
    TOKENIZER_FILES,
    Checkpoint,
    IncompleteRepositoryError,
)
from auricle.models.tables.folder import Role, Tables, input_table

Model = Any
"""A `PreTrainedModel`, whose own annotations hide most of what its subclasses have."""
Tokenizer = Any
"""A fast tokenizer of Transformers."""
Kind = Literal["causal", "speech", "masked", "labels", "features"]
"""What a model outputs: next tokens of text or of speech, masked tokens, classes, or states."""

# Each family's class, where the config names none.
FAMILIES = {
    "gpt2": "GPT2LMHeadModel",
    "opt": "OPTForCausalLM",
    "llama": "LlamaForCausalLM",
    "bert": "BertForMaskedLM",
    "distilbert": "DistilBertForMaskedLM",
    "whisper": "WhisperForConditionalGeneration",
}
# The hub's oldest models are known by names without an owner.
_OWNERS = {
    "gpt2": "openai-community",
    "distil": "distilbert",
    "bert-": "google-bert",
    "whisper-": "openai",
}
# The endings of the class names of each kind.
_KINDS: dict[Kind, tuple[str, ...]] = {
    "causal": ("LMHeadModel", "ForCausalLM"),
    "speech": ("ForConditionalGeneration",),
    "masked": ("ForMaskedLM", "ForPreTraining"),
    "labels": ("ForSequenceClassification", "ForTokenClassification", "ForQuestionAnswering"),
    "features": ("GPT2Model", "OPTModel", "LlamaModel", "BertModel"),
}


@dataclass(frozen=True)
class Pretrained:
    """A Transformers model of a supported family, and its tokenizer if it has one."""

    model: Model
    tokenizer: Tokenizer | None

    @classmethod
    def open(cls, name: str | os.PathLike[str]) -> Self:
        """Load an uncompressed model in float32, from a folder, a hub id or a short name."""
        name = _with_owner(name)
        try:
            checkpoint = find_model(name, "try again with a connection")
        except IncompleteRepositoryError:
            # The hub keeps a conversion of most such models, and Transformers knows where.
            with load_errors(name):
                settings = transformers.PretrainedConfig.get_config_dict(str(name))[0]
                model = _from_pretrained(model_class(settings, name), str(name))
                return cls(model, transformers.AutoTokenizer.from_pretrained(str(name)))
        if checkpoint.compressed:
            raise ModelError(f"{checkpoint.folder}: already compressed; start from the original")
        architecture = model_class(checkpoint.json("config.json"), name)
        checkpoint.verify_weights()
        checkpoint.names()  # Names a file that is missing or damaged.
        with load_errors(checkpoint.folder):
            return cls(
                _from_pretrained(architecture, str(checkpoint.folder)), read_tokenizer(checkpoint)
            )

    @property
    def kind(self) -> Kind:
        """What the model outputs, going by the name of its class."""
        return next(k for k, ends in _KINDS.items() if type(self.model).__name__.endswith(ends))

    @property
    def max_positions(self) -> int:
        """The most tokens that the model, or Whisper's decoder, takes at once."""
        config = self.model.config
        return int(getattr(config, "max_target_positions", 0) or config.max_position_embeddings)

    @property
    def vocab_size(self) -> int:
        """The number of rows in the input embedding."""
        return int(self.model.get_input_embeddings().num_embeddings)

    @property
    def tied(self) -> bool:
        """Whether the output layer has the same weights as the input embedding."""
        head = self.model.get_output_embeddings()
        weight = self.model.get_input_embeddings().weight
        return head is not None and torch.equal(head.weight, weight)

    def matrices(self, *, input_only: bool = False) -> dict[Role, torch.Tensor]:
        """The (tokens, width) weights to compress, by their role."""
        weight, head = self.model.get_input_embeddings().weight, self.model.get_output_embeddings()
        if head is None or input_only:
            return {"input": weight}
        return {"tied": weight} if self.tied else {"input": weight, "output": head.weight}

    @contextmanager
    def with_tables(self, tables: Tables) -> Iterator[None]:
        """Run the model with these tables within a `with` block, and with its own after it."""
        embedding, head = self.model.get_input_embeddings(), self.model.get_output_embeddings()
        install_tables(self.model, tables)
        try:
            yield
        finally:
            self.model.set_input_embeddings(embedding)
            if head is not None:
                self.model.set_output_embeddings(head)


def install_tables(model: Model, tables: Tables) -> None:
    """Replace the model's embedding, and its output layer if a table serves as that, in place."""
    if (table := input_table(tables)) is None:
        return
    model.set_input_embeddings(embedding := TableEmbedding(table))
    if "tied" in tables or "output" in tables:
        own = TableEmbedding(tables["output"]) if "output" in tables else embedding
        model.set_output_embeddings(TableOutput(own, model.get_output_embeddings().bias))


def table_embeddings(model: Model) -> dict[Role, TableEmbedding]:
    """The modules that hold a model's compressed tables, by their role."""
    embedding, head = model.get_input_embeddings(), model.get_output_embeddings()
    if not isinstance(embedding, TableEmbedding):
        raise OptionError("the model has no compressed table; open it with auricle.compress.load")
    if not isinstance(head, TableOutput):
        return {"input": embedding}
    return (
        {"tied": embedding}
        if head.table is embedding
        else {"input": embedding, "output": head.table}
    )


def model_class(config: Mapping[str, Any], where: object) -> Any:
    """The Transformers class for a config.json. The error for any other model names `where`."""
    family = str(config.get("model_type"))
    if family not in FAMILIES:
        raise ModelError(f"{where}: {family} models are not supported, only {', '.join(FAMILIES)}")
    if config.get("quantization_config"):
        raise ModelError(f"{where}: quantised models are not supported; start from the original")
    name = str(next(iter(config.get("architectures") or ()), FAMILIES[family]))
    name = FAMILIES[family] if name == "WhisperModel" else name
    ends = _KINDS["speech"] if family == "whisper" else sum(_KINDS.values(), ())
    found = getattr(transformers, name, None) if name.endswith(ends) else None
    if found is None or found.config_class.model_type != family:
        raise ModelError(f"{where}: the architecture {name} is not supported")
    return found


def read_tokenizer(checkpoint: Checkpoint) -> Tokenizer | None:
    """Load the checkpoint's tokenizer, or return None if it has no tokenizer files."""
    if not any((checkpoint.folder / name).exists() for name in TOKENIZER_FILES):
        return None
    with load_errors(checkpoint.folder):
        return transformers.AutoTokenizer.from_pretrained(
            checkpoint.folder, trust_remote_code=False
        )


@contextmanager
def load_errors(where: str | Path | os.PathLike[str]) -> Iterator[None]:
    """Turn whatever Transformers raises, which has no common base, into a one-line `ModelError`."""
    try:
        with quiet_transformers():
            yield
    except (AuricleError, MemoryError):
        raise
    except Exception as error:
        cause = " ".join(str(error).split())[:300] or type(error).__name__
        raise ModelError(f"{where}: cannot be opened: {cause}") from error


@contextmanager
def quiet_transformers() -> Iterator[None]:
    """Turn off Transformers' progress bars and warnings within a `with` block."""
    logging: Any = transformers.logging
    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()


def _with_owner(name: str | os.PathLike[str]) -> str | os.PathLike[str]:
    """The hub id of a model that is known by a name without an owner, such as gpt2."""
    if not isinstance(name, str) or "/" in name or name in short_names() or Path(name).is_dir():
        return name
    return next((f"{who}/{name}" for start, who in _OWNERS.items() if name.startswith(start)), name)


def _from_pretrained(architecture: Any, source: str) -> Model:
    """Load frozen float32 weights from safetensors, and refuse a model that lacks any."""
    model, loaded = architecture.from_pretrained(
        source, dtype=torch.float32, use_safetensors=True, output_loading_info=True
    )
    if missing := sorted(loaded["missing_keys"]):
        raise ModelError(f"{source}: the weights lack {missing[0]}")
    return model.eval().requires_grad_(False)
