"""python tests/benchmarks [SECTION]...    Prints Markdown tables. Run it on an idle machine."""

import pkgutil
import sys

SECTIONS = {
    "sgemm": "throughput:sgemm",
    "main": "throughput:main_workloads",
    "untuned": "throughput:untuned_workloads",
    "layers": "throughput:layers",
    "untuned-layers": "throughput:untuned_layers",
    "torch-compile": "throughput:torch_compile",
    "listeners": "throughput:listeners",
    "cores": "throughput:cores",
    "plugins": "plugin_costs:main",
    "waiting": "latency:waiting",
    "scaling": "scaling:main",
    "formulas": "formulas:main",
    "predicting": "predicting:main",
    "memory": "latency:memory",
    "scenarios": "scenarios:main",
    "studies": "studies:waiting",
    "search": "studies:search",
    "false-verdicts": "studies:false_positives",
    "coverage": "studies:coverage",
    "tables": "tables:main",
    "estimators": "estimators:main",
    "saving": "saving:main",
    "page": "live_page:main",
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - set(SECTIONS):
        sys.exit(f"No section {unknown.pop()!r}. Choose from: {', '.join(SECTIONS)}.")
    for name in sys.argv[1:] or SECTIONS:
        pkgutil.resolve_name(SECTIONS[name])()
