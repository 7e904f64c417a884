"""Endless levels, each from a seed. docs/levels.md describes them.

A theme (themes.py) weighs pieces (ground.py, sky.py, indoors.py, water.py), which are laid from
left to right with extras on top (extras.py). A section is kept only if Mario can cross it
(reach.py). Enemies come last (enemies.py).

A seed must give the same level in every release, so no change here may alter a draw.
"""

from mario.base.errors import MarioError, require_range
from mario.levels import shapes
from mario.levels.generator import ends, enemies, extras
from mario.levels.generator.dice import Dice, Odds
from mario.levels.generator.site import Site
from mario.levels.generator.themes import APPEARS, THEMES, Theme
from mario.levels.level import Area, Backdrop, Block, Level, Palette
from mario.levels.shapes import GROUND_ROW

__all__ = ["generate", "outline"]

TRIES = 8  # at one place, before plain ground is laid there
LONG_SHARE = 0.06  # of levels, which are 100 columns longer
_SHARES = Odds({name: share for name, (_, share) in THEMES.items()})


def outline(seed: int) -> tuple[str, float]:
    """The name of a seed's theme, and its own difficulty."""
    return _outline(Dice(int(seed)))


def generate(seed: int, difficulty: float | None = None) -> Level:
    """A level for any seed from 0 up. Its difficulty is from 0 to 1, by default the seed's own."""
    if seed < 0:
        raise MarioError(f"A level's seed is 0 or more, not {seed}.")
    dice = Dice(int(seed))
    name, own_difficulty = _outline(dice)
    difficulty = own_difficulty if difficulty is None else float(difficulty)
    require_range("A level's difficulty", difficulty, 0, 1)
    theme, _ = THEMES[name]
    palette, scenery = dice.draw(Odds(theme.palettes)), dice.draw(Odds(theme.scenery))
    site = _site(dice, theme, difficulty, palette)

    start = theme.begin(site)
    _lay_sections(site, theme, _length(dice, theme))
    exit_room = theme.end(site)
    _add_enemies(site, theme, last=site.x - (12 if exit_room else 28))

    outdoors = theme.area is Area.OVERWORLD
    if outdoors and not theme.aloft and dice.chance(0.14):
        _add_walls(site)
    return Level(
        site.blocks[:, : site.x].copy(),
        tuple(sorted(site.things, key=lambda thing: thing.column)),
        area=theme.area,
        palette=palette,
        scenery=scenery,
        backdrop=Backdrop.SEA if outdoors and dice.chance(0.06) else Backdrop.NONE,
        clock=300 if site.x < 200 and theme.area is not Area.WATER and dice.chance(0.5) else 400,
        world=site.world,
        start=start,
        exit_room=exit_room,
    )


def _outline(dice: Dice) -> tuple[str, float]:
    return dice.draw(_SHARES), 0.1 + 0.8 * dice.fraction()


def _site(dice: Dice, theme: Theme, difficulty: float, palette: Palette) -> Site:
    world = min(max(1 + int(8 * difficulty) + dice.between(-1, 1), 1), 8)
    site = Site(dice, theme.area, difficulty, world)
    site.aloft = theme.aloft
    site.piranhas = dice.pick((0, 0.6, 1, 1, 1)) if difficulty > 0.15 else 0
    if dice.chance(0.9 if palette is Palette.MUSHROOM else 0.1):
        site.tree = shapes.mushroom
    if theme.area is Area.CASTLE:
        site.liquid = dice.pick((GROUND_ROW, GROUND_ROW, GROUND_ROW, GROUND_ROW - 1, None))
    elif theme.area is Area.OVERWORLD and not theme.aloft and dice.chance(0.06):
        site.liquid = GROUND_ROW
    return site


def _length(dice: Dice, theme: Theme) -> int:
    """The column at which the end begins."""
    columns = dice.between(*theme.columns)
    if theme.area is not Area.WATER and dice.chance(LONG_SHARE):
        columns += 100
    if theme.end is ends.axe:  # so that little floor is needed to bring the bridge to its place
        columns -= columns % 32 + ends.BEFORE_THE_BRIDGE
    return columns


def _lay_sections(site: Site, theme: Theme, columns: int) -> None:
    dice = site.dice
    known = {p: w for p, w in theme.pieces.items() if APPEARS.get(p, 0) <= site.difficulty}
    pieces, clutter = dice.skew(known), dice.skew(theme.extras)
    extras_per_column = dice.pick((0.01, 0.02, 0.04, 0.08, 0.16))
    coins_per_column = dice.fraction() * theme.coins / 100
    longest_rest = int(theme.rest * (0.3 + 0.7 * dice.fraction()) * (2.2 - 1.2 * site.difficulty))

    def section() -> None:
        left = site.x
        if not theme.aloft:
            if not theme.hilly and dice.chance(0.6):
                site.floor = GROUND_ROW
            site.ground(dice.between(0, longest_rest))
        dice.draw(pieces)(site)
        width = site.x - left
        if not site.footholds[:, left : site.x].any():  # nothing may stand in a lift's way
            for _ in range(dice.count(extras_per_column * width)):
                dice.draw(clutter)(site, dice.between(left, site.x - 1))
        for _ in range(dice.count(coins_per_column * width)):
            extras.coins(site, dice.between(left, site.x - 1))

    while site.x < columns - 8:
        if not any(site.attempt(section, columns) for _ in range(TRIES)):
            ends.level_ground(site)


def _add_enemies(site: Site, theme: Theme, last: int) -> None:
    dice = site.dice
    crowd = theme.crowd * (0.4 + 1.2 * site.difficulty) * (0.4 + 1.4 * dice.fraction())
    for kind, share in theme.frenzies.items():
        if site.difficulty > 0.1 and dice.chance(share * (0.5 + site.difficulty)):
            enemies.frenzy(site, kind, last)
            crowd *= 0.6
            break
    groups = dice.count(crowd * last / 100)
    enemies.populate(site, enemies.roster(site, theme.enemies), groups, last)
    enemies.thin_out(site)


def _add_walls(site: Site) -> None:
    """Stretches of a castle's outer wall, in the background. Each stops before it hides bricks."""
    column = site.dice.between(16, 40)
    bricks = (site.blocks == int(Block.BRICK)).any(0).tolist()
    while column < site.x - 50:
        width = [*bricks[column : column + site.dice.between(4, 30)], True].index(True)
        shapes.wall(site.blocks, column, width)
        column += width + site.dice.between(3, 20)
