import click


@click.group()
def decisions() -> None:
    """Score execute, ask or block decisions."""
