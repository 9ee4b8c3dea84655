"""`raytrain explain`."""

from typing import Annotated

from typer import Option

from raytrain.cli import options
from raytrain.storage import write


def explain(
    model: options.Model,
    user: Annotated[str, Option(metavar="U", help="The user's ID.")],
    item: Annotated[str, Option(metavar="I", help="The item's ID.")],
    out: Annotated[str | None, Option(metavar="FILE", help="Write an HTML page here.")] = None,
    overwrite: options.Overwrite = False,
    model_class: options.ModelClass = None,
) -> None:
    """Show the reviews and the words that a model attended to for one pair."""
    target = options.output_file(out, overwrite)

    from rich.console import Console

    from raytrain.inference.saved import load
    from raytrain.reporting.explanations import as_html, as_text

    found, console = load(model, model_class).explain(user, item), Console()
    if target:
        write(target, as_html(found))
    else:
        console.print(as_text(found, colour=console.color_system is not None), soft_wrap=True)
