"""A small project that has changed since its baseline, and names that markup would misread."""

import graphs

CALLS = {"ns::top": {"ns::inner": 10}, "ns::inner": {}, "ns::extra": {"aten::erfinv": 30}}
FILE = 'a,b: </script><img src=x onerror="window.hacked=1">|`*%0A\n::error::x ##[error]y.cpp'
FUNCTION = "operator<<(std::vector<int>&, `x`) @everyone [a](b) <!--"


def changed(project, **names):
    """A baseline, and then a new call of ns::extra."""
    for calls in (CALLS, CALLS | {"ns::inner": {"ns::extra": 20}}):
        graphs.write(project.root / "opdeps-out", calls, **names)
        project.run("select", "--root", "ns::top")
        if calls is CALLS:
            project.run("check", "--update")
    return project
