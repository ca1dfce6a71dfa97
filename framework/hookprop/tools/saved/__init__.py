"""The commands that work on a saved run."""

import hookprop
from hookprop.tools.saved import predict, report, resume


@hookprop.hookimpl
def register_commands() -> list[hookprop.Command]:
    return [hookprop.Command(each) for each in (predict.predict, resume.resume, report.report)]
