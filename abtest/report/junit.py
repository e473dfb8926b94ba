"""One test case for each scenario and metric. An undecided one is skipped."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from abtest.report import machines, sentences, text
from abtest.report.words import printable
from abtest.result import Result
from abtest.status import Status

_TAGS: dict[int, str] = {Status.SLOWER: "failure", Status.ERROR: "error", Status.UNDECIDED: "skipped"}


def render(result: Result) -> str:
    statuses = [scenario.status for scenario in result.scenarios]
    counts = {
        "tests": len(statuses),
        "failures": statuses.count(Status.SLOWER),
        "errors": statuses.count(Status.ERROR),
        "skipped": statuses.count(Status.UNDECIDED),
    }
    top = Element("testsuites")
    suite = SubElement(top, "testsuite", {name: str(count) for name, count in counts.items()})
    suite.attrib.update(name=f"abtest {result.command}", time=f"{result.cost.seconds:.3f}")
    for scenario in result.scenarios:
        case = SubElement(suite, "testcase", classname=printable(scenario.label), name=printable(scenario.metric.name))
        if scenario.status:
            message = scenario.error or sentences.answer(scenario, result.conditions.threshold)
            if elsewhere := machines.deciding_elsewhere(scenario):
                message = machines.outcome(scenario, elsewhere)
            outcome = SubElement(case, _TAGS[scenario.status], message=printable(message))
            outcome.text = text.of_scenario(result, scenario)
    SubElement(suite, "system-out").text = text.render(result)
    indent(top)
    return '<?xml version="1.0" encoding="UTF-8"?>\n' + tostring(top, encoding="unicode") + "\n"
