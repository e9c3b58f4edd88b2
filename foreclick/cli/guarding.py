import click


@click.group()
def guard() -> None:
    """Train and score guards."""
