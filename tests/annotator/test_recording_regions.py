from io import BytesIO

from PIL import Image

from annotator.browser.snapshot import PageSnapshot
from annotator.regions import Region


def page_with_a_face(top, scrolled):
    image, picture = Image.new("RGB", (100, 300), "white"), BytesIO()
    image.paste("red", (10, top, 30, top + 20))
    image.save(picture, "PNG")
    return PageSnapshot("", "", picture.getvalue(), image.size, (0, scrolled), "", "", [], [])


def test_a_region_follows_the_page_or_stays_with_a_fixed_bar():
    region = Region.on(page_with_a_face(100, scrolled=0), [10, 100, 20, 20])
    assert region.places_on(page_with_a_face(40, scrolled=60)) == [[10, 40, 20, 20]]
    assert region.places_on(page_with_a_face(100, scrolled=900)) == [[10, 100, 20, 20]]
    assert region.places_on(page_with_a_face(200, scrolled=900)) == []
