from projects.models import Project
from projects.prepared import prepared


@prepared
def named(part, slugs):
    return Project.objects.filter(name__contains=part, slug__in=slugs).order_by("slug")


def test_a_prepared_query_takes_new_values_and_sees_new_rows(db):
    assert named("%", ["a"]) == []
    a, b = (Project.objects.create(slug=s, name=name) for s, name in ("a%", "bx"))
    assert named("%", ["a"]) == named("%", ["b", "a"]) == [a]
    assert named("", ["b", "a"]) == [a, b]
    assert named("x", ["a"]) == named("' OR ''='", ["a", "b"]) == []
