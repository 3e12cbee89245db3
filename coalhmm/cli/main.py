"""The `coalhmm` command."""

import logging
import os
from importlib import import_module
from typing import Any

import click

from coalhmm.errors import InputError
from coalhmm.version import __version__

# Each is the `command` of the module of that name, which imports the library only when it runs.
COMMANDS = (
    "inspect",
    "mask",
    "map",
    "asmc",
    "joint",
    "xsmc",
    "marginal",
    "ibd",
    "ne",
    "split",
    "scan",
    "annotate",
    "heritability",
    "impute",
    "plot",
    "export",
    "finalise",
    "simulate",
    "benchmark",
)


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"coalhmm.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        ctx.meta["words"] = list(args)
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:
            click.echo("\nStopped. The same command goes on from the work that was saved.", err=True)
            os._exit(130)  # a normal exit would wait for threads that are inside a kernel
        except BrokenPipeError:
            raise
        except (InputError, OSError, MemoryError) as error:
            raise click.ClickException(str(error) or "Out of memory.") from error


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        click.echo(record.getMessage(), err=True)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(__version__)
def main() -> None:
    """Pairwise coalescence times along the genome, and the analyses built on them."""
    # Our matrices are small: BLAS threads would only slow them down, and would ignore --threads.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    logger = logging.getLogger("coalhmm")
    logger.handlers = [_Notes()]
    logger.setLevel(logging.INFO)
