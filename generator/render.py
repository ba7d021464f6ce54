"""Renders templates with Jinja2 for the generator, which has decided everything else.

Arguments: the templates to render.
Standard input: the name and the text of every template, then the context as JSON, with a null
between any two.
Standard output: each rendered template, followed by a null.
"""

# ruff: noqa: E402

import gc
import sys

gc.disable()  # Nothing here becomes garbage, and looking for some takes a tenth of the run.
sys.path[:] = [folder for folder in sys.path if folder]  # Import nothing from the user's folder.

import json
import os
from types import SimpleNamespace

import jinja2


def main() -> None:
    *sources, context_json = sys.stdin.buffer.read().decode().split("\0")
    environment = jinja2.Environment(
        loader=jinja2.DictLoader(dict(zip(sources[::2], sources[1::2], strict=True))),
        # Compiling the templates takes longer than rendering them.
        bytecode_cache=jinja2.FileSystemBytecodeCache(pattern=f"gcevents-{jinja2.__version__}-%s"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # Jinja2 looks for an attribute first and for a key only after that has failed.
    context = json.loads(context_json, object_hook=lambda members: SimpleNamespace(**members))
    for name in sys.argv[1:]:
        sys.stdout.buffer.write(environment.get_template(name).render(vars(context)).encode() + b"\0")
    sys.stdout.buffer.flush()
    os._exit(0)  # Freeing everything first would only take time.


if __name__ == "__main__":
    main()
