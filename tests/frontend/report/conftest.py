from tests.review.report.conftest import author, lead, reviewers, worked

__all__ = ["author", "lead", "reviewers", "worked"]
