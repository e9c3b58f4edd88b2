"""Why an action did not run. Each message can be handed to a language model as it is."""


class Stopped(Exception):
    """The guard did not let an action run, or did not send what it wrote."""


class Blocked(Stopped):
    """A policy or the project's settings forbid the action."""

    def __init__(self, message: str, policy: str | None = None) -> None:
        super().__init__(message)
        self.policy = policy


class Rejected(Stopped):
    """A person said no."""


class Answered(Stopped):
    """A person wrote back in place of approving. `answer` is their text."""

    def __init__(self, answer: str) -> None:
        super().__init__(f"The action was not run. The person answered: {answer}")
        self.answer = answer


class Expired(Stopped):
    """Nobody decided in time."""


class PageChanged(Stopped):
    """The page kept changing between the decision and the action."""


class Unjudged(Stopped):
    """The call does something that the guard cannot see into, such as `page.request`."""


class Unavailable(Stopped):
    """Foreclick could not be reached, refused the request or gave an unreadable answer."""
