"""Every page of the portal, for those who use a screen reader, a keyboard or a phone."""

import pytest

from portal import require_accessible

FAULTS = {
    "button-name": "main.append(document.createElement('button'))",
    "scrolls sideways": "main.style.width = '400px'",
    "does not reach": "main.querySelector('button').tabIndex = -1",
    "does not show": "main.querySelector('button').style.outline = 'none'",
    "is trapped": "main.querySelector('#password').onkeydown = event => event.preventDefault()",
    "dark: color-contrast": "main.querySelector('h1').style.color = 'black'",
}


@pytest.mark.long
@pytest.mark.parametrize("fault", FAULTS)
def test_the_check_finds(people, fault):
    (page := people[""].page).goto("/sign-in")
    page.locator("main").evaluate(f"main => {{ {FAULTS[fault]} }}")
    with pytest.raises(AssertionError, match=fault):
        require_accessible(page)
