"""A team's screen, and the editor of its file."""

from pathlib import Path

from model import Model
from playwright.sync_api import expect
from server import ADMIN_KEY, SCRIPTED, Server
from teams import ASSISTANT, CODER
from window import Window

# Counts the points along the edges that lie inside a box, and the labels that are wider than theirs.
COUNT_OVERLAPS = """svg => {
  const boxes = [...svg.querySelectorAll("rect")].map((rect) => rect.getBBox());
  const isInside = ({ x, y }) => boxes.some((box) =>
    x > box.x + 1 && x < box.x + box.width - 1 && y > box.y + 1 && y < box.y + box.height - 1);
  const points = [...svg.querySelectorAll(".edge")].flatMap((edge) =>
    Array.from({ length: 50 }, (_, step) => edge.getPointAtLength((edge.getTotalLength() * step) / 49)));
  const wide = [...svg.querySelectorAll("text")].filter((text) => text.getBBox().width > boxes[0].width);
  return [points.filter(isInside).length, wide.length];
}"""


def test_a_teams_screen_names_everybody_in_the_chats_colours_and_hides_no_edge(
    server: Server, window: Window
) -> None:
    server.add_example("patterns/hierarchy")
    window.go("team/hierarchy")
    names = window.page.locator(".members strong")
    expect(names).to_have_text(["Research", "Scout", "Critic", "Editor"])
    colours = [name.evaluate("name => getComputedStyle(name).color") for name in names.all()]
    assert len(set(colours)) == 4
    window.send("Begin.")
    for index, colour in enumerate(colours):
        expect(window.messages.get_by_role("heading").nth(index)).to_have_css("color", colour)

    swarm = ["One", "Two", "Three", "Head of the Department of Very Long Names"]
    agents = [f"{{ name = '{name}', handoffs = {[to for to in swarm if to != name]} }}" for name in swarm]
    server.add_team("four", f"pattern = 'swarm'\nagents = [{', '.join(agents)}]")
    window.go("team/four")
    expect(window.page.locator(".edge")).to_have_count(13)
    assert window.page.locator(".diagram svg").evaluate(COUNT_OVERLAPS) == [0, 0]

    server.add_team("staffed", "agents = [{ name = 'Ann' }, { name = 'Me', kind = 'human' }]")
    window.go("team/staffed")
    expect(window.page.locator(".members li")).to_have_text(["Ann", "MePerson"])


def test_the_editor_checks_as_one_types_and_saves_only_a_valid_and_current_file(
    server: Server, window: Window
) -> None:
    server.add_team("edited", ASSISTANT)
    file = server.folder / "edited/team.toml"
    original = file.read_text()
    window.go("team/edited")
    window.page.get_by_role("link", name="Edit", exact=True).click()
    source = window.page.get_by_label("The team file")
    expect(source).to_have_value(original)
    verdict = window.main.get_by_role("status")

    source.fill(original + "\nmax_trns = 3")
    expect(verdict).to_contain_text("edited/team.toml:4:1 unknown key `max_trns`")
    expect(window.page.locator("[data-faulty]")).to_have_text("4")
    expect(window.button("Save")).to_be_disabled()
    source.fill(original + "\nmax_turns = 3")
    expect(verdict).to_contain_text("not saved yet")
    assert file.read_text() == original
    window.button("Save").click()
    expect(verdict).to_contain_text("The file is saved")
    assert file.read_text().endswith("max_turns = 3")
    entry = server.call("GET", "audit")["entries"][0]
    assert (entry["action"], entry["subject"]) == ("edit_team", "edited/team.toml")

    source.fill(original + "\nmax_turns = 4")
    file.write_text(original + "\nmax_turns = 5")
    source.press("Control+s")
    expect(verdict).to_contain_text("Somebody has changed this file")
    assert file.read_text().endswith("5")
    window.button("Load their version").click()
    expect(source).to_have_value(file.read_text())


def test_a_check_starts_no_command_downloads_no_package_and_tells_no_secret(
    server: Server, tmp_path: Path
) -> None:
    server.write("checked/.env", "PASSWORD=correct-horse-battery")
    server.add_team("checked", ASSISTANT)
    mark = tmp_path / "started"
    mcp = f"agents = [{{ name = 'Ann', tools = ['x'] }}]\nmcp.x = {{ command = 'touch', args = ['{mark}'] }}"
    verdict = server.call("POST", "team-files/checked/team.toml", {"text": f"{SCRIPTED}\n{mcp}"})
    assert verdict["fault"] is None and verdict["notes"] and not mark.exists()

    valid = f"{SCRIPTED}\n{ASSISTANT}"
    for word in ["sequence", "script.toml", "scripted"]:
        verdict = server.call(
            "POST", "team-files/checked/team.toml", {"text": valid.replace(word, "${PASSWORD}")}
        )
        assert verdict["fault"] and "horse" not in str(verdict), verdict
    verdict = server.call(
        "POST", "team-files/checked/team.toml", {"text": valid.replace("script.", "scrip.")}
    )
    assert verdict["fault"]["line"] == 1 and verdict["fault"]["message"].startswith("scrip.toml: ")

    half_typed = f"{SCRIPTED}\n{CODER}\ncode.packages = ['no-such-package-of-folkmoot']"
    assert server.call("POST", "team-files/checked/team.toml", {"text": half_typed})["fault"] is None


def test_only_an_admin_saves_and_only_a_valid_team_inside_the_folder(
    server: Server, own_server: Server, tmp_path: Path
) -> None:
    people = "agents = [{ name = 'Me', kind = 'human' }]\n"
    outside = tmp_path / "outside.toml"
    outside.write_text("name = 'linked'\n" + people)
    (server.folder / "linked.toml").symlink_to(outside)
    file = server.folder / "windows.toml"
    file.write_bytes(f"\ufeffname = 'windows'\n{people}".replace("\n", "\r\n").encode())
    file.chmod(0o640)
    server.add_team("neighbour", ASSISTANT)
    read = server.call("GET", "team-files/windows.toml")

    def save(path: str, text: str, version: str = read["version"], key: str = ADMIN_KEY) -> int:
        return server.request("PUT", f"team-files/{path}", {"text": text, "version": version}, key)[0]

    for path in ["linked.toml", "neighbour/script.toml", "new.toml", "..%2Fruns.db", str(outside)]:
        assert save(path, people) == 404, path
    assert save("windows.toml", "agents = 3") == 422
    assert save("windows.toml", "name = 'neighbour'\n" + people) == 422
    assert save("windows.toml", read["text"], "an older version") == 409
    key = server.add_key("staff")
    assert save("windows.toml", read["text"], key=key) == 403
    assert server.request("GET", "team-files", key=key)[0] == 403
    own_server.add_team("locked", ASSISTANT)
    assert own_server.request("GET", "team-files/locked/team.toml")[0] == 403

    before = file.read_bytes()
    assert save("windows.toml", read["text"] + "max_turns = 2\n") == 200
    assert file.read_bytes() == before + b"max_turns = 2\r\n"
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_new_chat_asks_for_the_variables_that_have_no_default(
    server: Server, window: Window, model: Model
) -> None:
    variables = "variables = { guest = {}, language = { default = 'Dutch' } }"
    agents = "agents = [{ name = 'Ann', instructions = 'Greet {guest} in {language}.' }]"
    server.add_team("hotel", f"pattern = 'sequence'\n{variables}\n{agents}", model=model.table())
    window.go("team/hotel")
    expect(window.main.locator(".field")).to_have_text(["guest"])
    window.send("Hello.")
    expect(window.page.get_by_role("alert")).to_contain_text("guest")

    window.page.get_by_label("guest").fill("Ada")
    window.box.press("Enter")
    reply = model.next_reply()
    assert "Greet Ada in Dutch." in str(reply.request)
    reply.finish("Hallo.")
    window.expect_status("Done")
