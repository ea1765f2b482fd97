"""`parser-fast` beside UDPipe on Latin, where most sentences have crossing arcs."""

import argparse

from _common import WORK, report
from _parser_peers import latin_peer, parse
from _parsers import ONE_THREAD, ask, latin, scores, train


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--encodings", nargs="+", default=["hexa", "7-bit"])
    parser.add_argument("--split", choices=["dev", "test"], default="test")
    options = parser.parse_args()
    gold = latin(options.split)
    for name in options.encodings:
        chosen = ["--config", "parser-fast", "--set", f"dependency_encoding={name}"]
        model = train(f"latin-{name}", latin("train"), latin("dev"), *chosen, *ONE_THREAD)
        facts = ask("info", model)
        report({name: scores(model, gold), "minutes": facts["minutes"], "dev": facts["dev"]})
    peer = latin_peer()
    found = ask("evaluate", gold[0], parse(peer, gold[0], WORK / "parsers/peer.conllu").output)
    report({"udpipe": {key: found[key] for key in ("upos", "uas", "las")}, **peer.training})


if __name__ == "__main__":
    main()
