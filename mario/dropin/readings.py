"""What gym-super-mario-bros reads from RAM, under its own names, which scripts use and override."""

from mario.envs.smb import ram

CLIMBING = 3  # a value of FOOTING
GOALS = {0x2D, 0x31}  # of ACTOR_KIND: Bowser, and the flag on the castle. Near them, a climb wins
STATUSES = ("small", "tall", "fireball")


def _byte(address: int, counted_from: int = 0) -> property:
    return property(lambda self: self._memory[address] + counted_from)


def _decimal(address: int, digits: int) -> property:
    return property(lambda self: self._read_mem_range(address, digits))


class Readings:
    _memory: memoryview  # the machine's RAM: quicker to index than NumPy, and gives plain ints

    _world = _byte(ram.WORLD, counted_from=1)
    _stage = _byte(ram.STAGE, counted_from=1)
    _area = _byte(ram.AREA, counted_from=1)
    _life = _byte(ram.LIVES)
    _player_state = _byte(ram.PLAYER_STATE)
    _y_pixel = _byte(ram.Y_AS_DRAWN)
    _y_viewport = _byte(ram.Y_SCREEN)
    _score = _decimal(ram.SCORE, digits=6)
    _coins = _decimal(ram.COINS_SHOWN, digits=2)
    _time = _decimal(ram.CLOCK, digits=3)

    def _read_mem_range(self, address: int, length: int) -> int:
        """A number that is stored as one decimal digit a byte."""
        number = 0
        for digit in self._memory[address : address + length]:
            number = 10 * number + digit
        return number

    @property
    def _level(self) -> int:
        """The stage's place in the game, from 0."""
        return 4 * self._memory[ram.WORLD] + self._memory[ram.STAGE]

    @property
    def _x_position(self) -> int:
        return 256 * self._memory[ram.X_PAGE] + self._memory[ram.X_IN_PAGE]

    @property
    def _left_x_position(self) -> int:
        """Pixels from the screen's left edge."""
        return (self._memory[ram.X_IN_PAGE] - self._memory[ram.SCROLL_IN_PAGE]) % 256

    @property
    def _y_position(self) -> int:
        return (255 if self._y_viewport else 510) - self._y_pixel

    @property
    def _player_status(self) -> str:
        return STATUSES[min(self._memory[ram.POWER], 2)]

    @property
    def _is_dying(self) -> bool:
        return self._player_state == ram.DYING or self._y_viewport > 1

    @property
    def _is_dead(self) -> bool:
        return self._player_state == ram.DEAD

    @property
    def _is_game_over(self) -> bool:
        return self._life == ram.NO_LIVES

    @property
    def _is_busy(self) -> bool:
        return self._player_state in ram.BUSY

    @property
    def _is_world_over(self) -> bool:
        return self._memory[ram.MODE] == ram.AXE_TAKEN

    @property
    def _is_stage_over(self) -> bool:
        actors = self._memory[ram.ACTOR_KIND : ram.ACTOR_KIND + ram.ACTOR_SLOTS - 1]
        return self._memory[ram.FOOTING] == CLIMBING and not GOALS.isdisjoint(actors)

    @property
    def _flag_get(self) -> bool:
        return self._is_world_over or self._is_stage_over
