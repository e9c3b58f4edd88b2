"""The licences that a version can state, by the id that the Hugging Face Hub uses."""

LICENCES = {
    "cc0-1.0": ("CC0 1.0", "https://creativecommons.org/publicdomain/zero/1.0/"),
    "cc-by-4.0": ("CC BY 4.0", "https://creativecommons.org/licenses/by/4.0/"),
    "cc-by-sa-4.0": ("CC BY-SA 4.0", "https://creativecommons.org/licenses/by-sa/4.0/"),
    "cc-by-nc-4.0": ("CC BY-NC 4.0", "https://creativecommons.org/licenses/by-nc/4.0/"),
    "cc-by-nc-sa-4.0": ("CC BY-NC-SA 4.0", "https://creativecommons.org/licenses/by-nc-sa/4.0/"),
    "odc-by": ("ODC-By 1.0", "https://opendatacommons.org/licenses/by/1-0/"),
    "apache-2.0": ("Apache 2.0", "https://www.apache.org/licenses/LICENSE-2.0"),
    "mit": ("MIT", "https://opensource.org/license/mit"),
}


def licence_warning(licence: str, credits: list[str]) -> str:
    """Why the licence cannot cover all rows, as far as the credits show that; else nothing."""
    if licence and "-nc" not in licence and any("BY-NC" in credit.upper() for credit in credits):
        return (
            f"Some imported rows are for non-commercial use only, and {LICENCES[licence][0]} "
            "does not lift that."
        )
    return ""
