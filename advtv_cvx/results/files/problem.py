"""A problem as JSON and arrays: its data, its adversary, its ties and its statement."""

from advtv_cvx.geometry.ties import Ties
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.validation import number, whole_number
from advtv_cvx.results.files.codecs.adversaries import decode_adversary, encode_adversary
from advtv_cvx.results.files.codecs.base import Arrays, Json
from advtv_cvx.results.files.codecs.data_kinds import decode_data, encode_data
from advtv_cvx.results.files.codecs.statements import STATEMENT_CODECS, StatementCodec
from advtv_cvx.results.files.rules import encode_ties, rules_of_format_1


def encode_problem(statement: Statement, arrays: Arrays) -> Json:
    space = statement.space
    header = {
        "data": encode_data(space.data, arrays),
        "adversary": encode_adversary(space.adversary, arrays),
        "ties": encode_ties(space.ties),
        "empty_classes": space.n_classes == len(space.data.classes),
    }
    return header | STATEMENT_CODECS.of(statement).encode(statement, arrays)


def decode_problem(header: Json, arrays: Arrays, codec: StatementCodec, version: int) -> Statement:
    data = decode_data(header["data"], arrays)
    adversary = decode_adversary(header["adversary"], arrays)
    if version == 1:
        header = header | rules_of_format_1(data, adversary)
    ties = _decode_ties(header["ties"], adversary)
    space = make_space(data, adversary, ties, empty_classes=bool(header["empty_classes"]))
    return codec.decode(space, header, arrays)


def _decode_ties(header: Json, adversary: Adversary) -> Ties:
    slack, doubt = number(header["slack"], "slack"), header["doubt"]
    if (slack or doubt) and not adversary.eps:
        raise ValueError("Only a ball with eps > 0 has ties.")
    shares = tuple(number(share, "shares") for share in header.get("shares", []))
    doubted = tuple(whole_number(at, "doubted") for at in header.get("doubted", []))
    return Ties(slack, str(doubt) if doubt else None, shares, doubted)
