"""Formulas over a game's RAM, such as `256 * ram[0x75] + ram[0x90]` or `change(lives) < 0`.

They have Python's syntax, but Python never runs them: each is turned into NumPy calls from the
tables below. A value is an array of [frames, machines], so one call judges a whole batch's step.
"""

import ast
import re
from collections.abc import Callable, Mapping
from functools import reduce
from typing import Any

import numpy as np

from mario.base.errors import MarioError, nearest
from mario.nes.console import RAM_SIZE

WORK_RAM = range(0x6000, 0x8000)
LONGEST, DEEPEST = 2000, 60  # characters; levels of nesting
LARGEST_NUMBER = 1 << 53
# Stable Retro's notation: the order of the bytes, how each is read, and how many there are.
TYPE = re.compile(r"([<>|=])([uidn])([1-8])")

Values = dict[str | int, np.ndarray]  # of variables by their names, and of bytes by their addresses
Formula = Callable[[Values], np.ndarray]


def spread(value: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """A constant, on every frame and machine."""
    return value if value.shape == shape else np.full(shape, value)


def _before(value: np.ndarray) -> np.ndarray:
    """On each frame, the value on the frame before. The first frame has its own."""
    return np.concatenate([value[:1], value[:-1]])


def _counted(test: Callable[..., np.ndarray]) -> Callable[..., np.ndarray]:
    """True and false as 1 and 0, which can be added and negated."""
    return lambda *values: test(*values).astype(np.int64)


FUNCTIONS: dict[str, tuple[int, Callable[..., np.ndarray]]] = {  # with their numbers of arguments
    "before": (1, _before),
    "change": (1, lambda value: value - _before(value)),
    "rise": (1, lambda value: np.maximum(value - _before(value), 0)),
    "fall": (1, lambda value: np.maximum(_before(value) - value, 0)),
    "abs": (1, np.abs),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
}
LOOKING_BACK = {"before", "change", "rise", "fall"}  # only one frame before a step is kept
OPERATORS: dict[type, Callable[..., np.ndarray]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.true_divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.remainder,
    ast.BitAnd: np.bitwise_and,
    ast.BitOr: np.bitwise_or,
    ast.BitXor: np.bitwise_xor,
    ast.LShift: np.left_shift,
    ast.RShift: np.right_shift,
    ast.USub: np.negative,
    ast.Not: _counted(np.logical_not),
    ast.And: _counted(np.logical_and),
    ast.Or: _counted(np.logical_or),
    ast.Eq: _counted(np.equal),
    ast.NotEq: _counted(np.not_equal),
    ast.Lt: _counted(np.less),
    ast.LtE: _counted(np.less_equal),
    ast.Gt: _counted(np.greater),
    ast.GtE: _counted(np.greater_equal),
}


class Variables:
    """A game's named numbers, and the addresses that they and its other formulas read."""

    def __init__(self) -> None:
        self.addresses: dict[int, None] = {}  # as a set that keeps its order
        self.formulas: dict[str, Formula] = {}  # each may use those before it
        self._looking_back: set[str] = set()  # of those

    def read(self, memory: np.ndarray) -> Values:
        """From the bytes at `addresses`, as [addresses, frames, machines]."""
        values: Values = dict(zip(self.addresses, memory.astype(np.int64, order="C"), strict=True))
        for name, formula in self.formulas.items():
            values[name] = spread(formula(values), memory.shape[1:])
        return values

    def byte(self, address: int) -> Formula:
        if address not in range(RAM_SIZE) and address not in WORK_RAM:
            raise MarioError(
                f"{address:#x} is not in RAM, which is 0x0 to 0x7ff and 0x6000 to 0x7fff."
            )
        self.addresses[address] = None
        return lambda values: values[address]

    def number(self, address: int, kind: str, mask: int = -1) -> Formula:
        """A number of several bytes, or with a sign, or in decimal digits."""
        if not (match := TYPE.fullmatch(kind)):
            raise MarioError(f"{kind!r} is not a type, such as |u1, |i1, <u2, >d3 or >n6.")
        order, code, size = match[1], match[2], int(match[3])
        places = range(address, address + size)
        first_to_last = [self.byte(each) for each in (places if order == ">" else places[::-1])]
        mask = (mask + (1 << 63)) % (1 << 64) - (1 << 63)

        def with_next(number: Any, byte: np.ndarray) -> Any:
            if code == "d":  # two decimal digits to a byte
                return 100 * number + 10 * ((byte >> 4) % 10) + (byte & 15) % 10
            return 10 * number + (byte & 15) % 10 if code == "n" else number << 8 | byte

        def formula(values: Values) -> np.ndarray:
            number: Any = reduce(with_next, (byte(values) for byte in first_to_last), 0)
            spare = 64 - 8 * size if code == "i" else 0  # bits, which the sign is to fill
            return (number << spare >> spare) & mask

        return formula

    def parse(self, text: str, names: Mapping[str, str] | None = None) -> Formula:
        """`names` gives the variables other names, in place of their own."""
        names = names or {name: name for name in self.formulas}
        try:
            if len(text) > LONGEST:
                raise MarioError(f"a formula may have {LONGEST:,} characters.")
            formula = self._compiled(_tree(text), names, DEEPEST)
            with np.errstate(all="ignore"):
                formula(self.read(np.zeros((len(self.addresses), 2, 1))))
        except SyntaxError as error:
            raise MarioError(f"{text!r} is not a formula: {error.msg}.") from None
        except (ValueError, RecursionError, MemoryError):
            raise MarioError(f"{text[:40]!r} is not a formula.") from None
        except TypeError:
            raise MarioError(f"{text!r} takes the bits of a fraction. Divide with //.") from None
        return formula

    def define(self, name: str, text: str) -> None:
        self.formulas[name] = self.parse(text)
        if self._looks_back(_tree(text)):
            self._looking_back.add(name)

    def _looks_back(self, tree: ast.expr) -> bool:
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
        return bool(used & (LOOKING_BACK | self._looking_back))

    def _compiled(self, node: ast.expr, names: Mapping[str, str], room: int) -> Formula:
        def applying(function: Callable[..., np.ndarray], *nodes: ast.expr) -> Formula:
            parts = [self._compiled(each, names, room - 1) for each in nodes]
            return lambda values: function(*[part(values) for part in parts])

        if not room:
            raise MarioError("a formula is nested too deeply. Name its parts as variables.")
        match node:
            case ast.Constant(int() | float() as number) if abs(number) < LARGEST_NUMBER:
                constant = np.full((1, 1), +number)
                return lambda values: constant
            case ast.Name(name) if name in names:
                return lambda values: values[names[name]]
            case ast.Name(name):
                hint = f" The nearest is {nearest(name, names)}." if names else ""
                raise MarioError(f"there is no variable {name} above this.{hint}")
            case ast.Subscript(ast.Name("ram"), ast.Constant(int() as address)):
                return self.byte(address)
            case ast.UnaryOp(operator, operand) if type(operator) in OPERATORS:
                return applying(OPERATORS[type(operator)], operand)
            case ast.BinOp(left, operator, right) if type(operator) in OPERATORS:
                return applying(OPERATORS[type(operator)], left, right)
            case ast.BoolOp(operator, operands):
                return applying(lambda *each: reduce(OPERATORS[type(operator)], each), *operands)
            case ast.Compare(left, tests, others) if all(type(t) in OPERATORS for t in tests):
                return applying(lambda *each: _chain(tests, each), left, *others)
            case ast.IfExp(test, then, otherwise):
                return applying(np.where, test, then, otherwise)
            case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
                count, function = FUNCTIONS[name]
                if name in LOOKING_BACK and any(map(self._looks_back, arguments)):
                    raise MarioError(f"{name} can't take a value that looks back a frame itself.")
                if len(arguments) == count:
                    return applying(function, *arguments)
        raise MarioError(
            f"a formula can't have {ast.unparse(node)[:40]}. It may have numbers, variables, "
            "ram[ADDRESS], arithmetic, comparisons, min(a, b), max(a, b), and these of one value: "
            "abs, before, change, rise and fall."
        )


def _tree(text: str) -> ast.expr:
    return ast.parse(f"({text}\n)", mode="eval").body  # in brackets, it may take several lines


def _chain(tests: list[ast.cmpop], values: tuple[np.ndarray, ...]) -> np.ndarray:
    """As in `3 < x <= 9`."""
    pairs = zip(tests, values, values[1:], strict=False)
    return reduce(np.bitwise_and, [OPERATORS[type(test)](a, b) for test, a, b in pairs])
