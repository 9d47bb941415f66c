# SPDX-License-Identifier: BSD-2-Clause
"""pmcctl export, alone and under a real Prometheus."""

import http.client
import json
import os
import re
import shutil
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.parse
import urllib.request

import pytest
from cgroups import tree  # noqa: F401
from cli import Pmcctl, offline, pmcctl  # noqa: F401
from client import Refusal
from harness import PATIENCE, ROOT, about, identity, run, wait_for

EXAMPLES = ROOT / "docs/prometheus"
needs_prometheus = pytest.mark.skipif(
    not (shutil.which("prometheus") and shutil.which("promtool")), reason="Prometheus is not installed")
direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with direct.open(url, timeout=PATIENCE) as response:
        return response.read().decode()


def series(text, name, **wanted):
    """The (labels, value) of each series of that name that has those labels."""
    found = []
    for match in re.finditer(rf"^{name}(?:\{{(.*)\}})? (\S+)$", text, re.M):
        labels = {key: json.loads(f'"{value}"')
                  for key, value in re.findall(r'(\w+)="((?:[^"\\]|\\.)*)"', match[1] or "")}
        if wanted.items() <= labels.items():
            found.append((labels, float(match[2])))
    return found


def value(text, name, **wanted):
    ((_, number),) = series(text, name, **wanted)
    return number


@pytest.fixture
def export(program, cleanup):
    """export(socket) starts an exporter on a free port, and gives its address."""

    def start(path, *flags, user=None):
        process = Pmcctl(program("pmcctl/pmcctl"), path, cleanup).spawn(
            "export", "--listen", "127.0.0.1:0", *flags, **identity(user))

        def stop():
            process.terminate()
            assert process.wait(PATIENCE) == 0, process.stderr.read()

        cleanup.callback(stop)
        return re.search(r"http://(\S+)/metrics", process.stderr.readline())[1]

    return start


def test_counts_units_and_what_was_not_counted(pmcctl, client, workload):
    process = workload()
    target = {"pid": process.pid}
    client.open("faults:u,task-clock,faults:u", target, name="job", metrics=["cpus-utilized"])
    client.open("faults:u", target, name="waiting", start="manual")
    client.open("faults:u", target)
    process.do("touch", 3000)
    text = pmcctl("export", "--once").stdout
    rows = client.read("job")["counts"]

    first, second = series(text, "pmcd_events_total", session="job")
    assert first[1] == second[1] == about(3000) and second[0]["repeat"] == "1"
    assert value(text, "pmcd_event_seconds_total", event="task-clock") == pytest.approx(
        int(rows[1]["value"]) / 1e9, rel=0.2)
    for end in ("low", "high"):
        assert value(text, f"pmcd_event_{end}", repeat="1") == first[1]
    assert value(text, "pmcd_event_measured_ratio", repeat="1") == 1
    assert 0 < value(text, "pmcd_metric", metric="cpus-utilized") <= 1.01
    assert not series(text, "pmcd_events_total", session="waiting")
    assert value(text, "pmcd_event_state", session="waiting", state="uncounted") == 1
    assert len(series(text, "pmcd_session_running")) == 2
    assert (value(text, "pmcd_up"), value(text, "pmcd_sessions")) == (1, 3)


def test_values_by_cpu_replace_the_total(daemon, client, export, can_count_cpus):
    client.open("faults", {"cpus": "all"}, name="all")
    client.call("session.stop", session="all")
    url = f"http://{export(daemon.socket)}/metrics"
    by_cpu = series(get(f"{url}?per_cpu=true"), "pmcd_events_total")
    assert len({labels["cpu"] for labels, _ in by_cpu}) == len(by_cpu) == os.cpu_count()
    assert sum(number for _, number in by_cpu) == value(get(url), "pmcd_events_total")


def test_root_does_not_publish_private_sessions(pmcctl, nobody):
    nobody.open("faults", {"pid": nobody.process.pid}, name="private")
    nobody.open("faults", {"pid": nobody.process.pid}, name="open", public=True)
    text = pmcctl("export", "--once").stdout
    assert [labels["session"] for labels, _ in series(text, "pmcd_events_total")] == ["open"]


def test_a_restricted_session_is_served_only_on_request(start_daemon, program, cleanup, can_count_cpus):
    daemon = start_daemon("group=daemon", "session=s --restricted -e faults -a")
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)
    for user, may_read in ("root", True), ("daemon", True), ("nobody", False):
        assert 'session="s"' not in pmcctl("export", "--once", user=user).stdout
        assert ('session="s"' in pmcctl("export", "--once", "--restricted", user=user).stdout) == may_read


def test_families_can_be_left_out(pmcctl, client, workload):
    def families(*flags):
        return set(re.findall(r"pmcd_\w+", pmcctl("export", "--once", *flags).stdout))

    client.open("faults:u", {"pid": workload().pid}, name="job")
    fewer = families("--exclude", "pmcd_event_low, event_high", "--exclude", "*descriptors")
    assert families() - fewer == {"pmcd_event_low", "pmcd_event_high", "pmcd_descriptors", "pmcd_max_descriptors"}
    assert "evnet_low" in pmcctl("export", "--once", "--exclude", "up,evnet_low", status=2).stderr


def test_users_cannot_crowd_out_the_standing_sessions(start_daemon, connect, export, can_count_cpus):
    daemon = start_daemon("session=machine -e faults -C 0", "max-buffered=1048576", "max-public=2000")
    url = f"http://{export(daemon.socket, user='daemon')}/metrics"
    assert value(get(url), "pmcd_user_sessions_omitted") == 0
    nobody = connect(daemon, user="nobody")
    wordy = [f"software/config=2,name={'x' * 400}/u"] * 1000
    for name in "ab":
        nobody.open(wordy, {"pid": nobody.process.pid}, name=name, public=True)
    text = get(url)
    assert (value(text, "pmcd_up"), value(text, "pmcd_user_sessions_omitted")) == (1, 1)
    assert [labels["session"] for labels, _ in series(text, "pmcd_events_total")] == ["machine"]


def test_one_user_adds_about_three_megabytes_at_most_to_a_scrape(pmcctl, nobody):
    """Quotes double in length on their way to a label."""
    quotes, target = '"' * 490, {"pid": nobody.process.pid}
    with pytest.raises(Refusal, match="max-public"):
        for number in range(1000):
            nobody.open([f"cs/name='{quotes}'/"] * 16, target, name=f"{number}{quotes[:60]}", public=True)
    text = pmcctl("export", "--once", "--exclude", "recent_*").stdout
    assert len(series(text, "pmcd_events_total")) == 256 and len(text) < 2_200_000
    # The recent window adds four series to a count's seven.
    assert len(pmcctl("export", "--once").stdout) < 2_200_000 * 11 / 7


def test_it_rides_out_restarts_without_privilege(start_daemon, connect, export, workload, folder, can_count):
    path = folder / "pmcd.sock"
    url = f"http://{export(path, user='nobody')}/metrics"
    assert value(get(url), "pmcd_up") == 0

    process = workload()
    daemon = start_daemon(f"state-dir={folder}/state", socket=path)
    connect(daemon).open("faults:u", {"pid": process.pid}, name="job", public=True)
    process.do("touch", 3000)
    before = value(get(url), "pmcd_events_total")
    assert before == about(3000)
    daemon.kill()
    start_daemon(f"state-dir={folder}/state", socket=path)
    text = get(url)
    assert value(text, "pmcd_events_total") >= before
    assert value(text, "pmcd_session_gap_seconds_total") > 0 and not series(text, "pmcd_event_high")


def test_each_server_gets_a_new_cgroups_zeros_and_no_count_falls(tree, daemon, client, export, cleanup):
    client.open("faults", {"cgroup": tree("*")}, name="s")
    address = export(daemon.socket)
    quick, slow, late = (http.client.HTTPConnection(address, timeout=PATIENCE) for _ in range(3))
    for server in quick, slow, late:
        cleanup.callback(server.close)

    def scrape(server, path):
        server.request("GET", "/metrics", headers={"X-Prometheus-Scrape-Timeout-Seconds": "10"})
        text = server.getresponse().read().decode()
        faults = value(text, "pmcd_events_total", cgroup=tree(path))
        for name in "pmcd_cgroup_elapsed_seconds_total", "pmcd_event_low", "pmcd_event_enabled_seconds_total":
            assert faults > 0 or value(text, name, cgroup=tree(path)) == 0
        return faults

    def run_in(path):
        tree.make(path)
        tree.wait_until_counted(client, "s", path)
        tree.work(path, 1000)

    run_in("old")
    assert [scrape(server, "old") for server in (quick, slow)] == [about(1000)] * 2
    run_in("new")
    assert [scrape(server, "new") for server in (quick, quick, late)] == [0] * 3
    assert value(get(f"http://{address}/metrics"), "pmcd_events_total", cgroup=tree("new")) == about(1000)
    assert scrape(quick, "old") == about(1000)
    assert scrape(slow, "new") == 0
    assert [scrape(server, "new") for server in (quick, late, slow)] == [about(1000)] * 3

    # A server that has hung up is not waited for.
    run_in("last")
    assert scrape(quick, "last") == 0
    slow.close()
    late.close()
    assert wait_for(lambda: scrape(quick, "last"), "the count") == about(1000)


def test_a_scrape_is_one_request_and_leaves_the_pmu_alone(start_sim, export):
    sim = start_sim()
    url = f"http://{export(sim.daemon.socket)}/metrics"

    def touches():
        status = sim.status()
        return [status[key] for key in ("requests", "reads", "writes")]

    before = touches()
    first, second = get(url), get(url)
    assert touches() == before
    assert value(second, "pmcd_requests_total") == value(first, "pmcd_requests_total") + 1
    assert "backend" not in series(second, "pmcd_build_info")[0][0]
    sim.client.call("info")
    assert touches() != before

    sim.client.open("cycles", {"cpus": "all"})
    assert value(get(url), "pmcd_build_info", backend="kmod") == 1
    assert sim.client.call("session.list", daemon=True)["daemon"]["backend"] == "kmod"


@pytest.fixture
def export_of(offline, folder, cleanup):
    """export_of(text) runs the exporter on a stand-in that gives that result."""
    listener = cleanup.enter_context(socket.socket(socket.AF_UNIX))
    listener.bind(str(folder / "absent.sock"))
    listener.listen()
    listener.settimeout(PATIENCE)

    def answer(result):
        with listener.accept()[0] as peer, peer.makefile("rb") as stream:
            stream.readline()
            peer.sendall(b'{"jsonrpc":"2.0","id":1,"result":%s}\n' % result.encode())

    def run_once(result, **expected):
        thread = threading.Thread(target=answer, args=[result])
        thread.start()
        cleanup.callback(thread.join)
        return offline("export", "--once", **expected)

    return run_once


def test_any_spelling_of_a_reply_is_understood(export_of):
    name, big = '\u00e9\U0001f600\n"\\]}', 2**64 - 1
    row = {"new": [{"value": "1"}, [], {}], "value": str(big), "low": None, "state": "partial", "event": name}
    text = export_of(json.dumps({"sessions": [{"owner": "another user"}, {
        "reading": {"counts": [row], "metrics": [{"metric": "m", "value": -1.5e-7, "high": None}]},
        "public": True, "name": name}]}, separators=(" ,\t", " : "))).stdout
    assert value(text, "pmcd_events_total", session=name, event=name) and f" {big}\n" in text
    assert value(text, "pmcd_metric") == -1.5e-7
    assert not series(text, "pmcd_event_low") and not series(text, "pmcd_metric_high")


@pytest.mark.parametrize("result", ['{"a"}', '{"a":}', '{1:2}', '[1}', '["\\q"]', '["a" "b"]', "[" * 99 + "]" * 99],
                         ids=lambda result: result[:9])
def test_a_garbled_reply_is_no_answer(export_of, result):
    done = export_of(result, status=1)
    assert value(done.stdout, "pmcd_up") == 0 and "not JSON" in done.stderr


def test_once_replaces_a_file_and_tells_of_a_missing_daemon(offline, folder):
    out = folder / "pmcd.prom"
    out.write_text("old")
    assert "absent.sock" in offline("export", "--once", "-o", out, status=1).stderr
    assert value(out.read_text(), "pmcd_up") == 0 and not list(folder.glob("*~"))


@pytest.mark.parametrize("flags, complaint", [
    (["--listen", "9763"], "host:port"),
    (["--listen", "127.0.0.1:99999"], "too large"),
    (["--once", "--listen", "127.0.0.1:0"], "leave out"),
    (["-o", "file"], "needs --once"),
])
def test_bad_flags(offline, flags, complaint):
    assert complaint in offline("export", *flags, status=2).stderr


def test_other_requests_and_a_port_in_use(offline, export, folder):
    address = export(folder / "absent.sock")
    assert "in use" in offline("export", "--listen", address, status=1).stderr
    with pytest.raises(urllib.error.HTTPError, match="404"):
        get(f"http://{address}/other")
    host, port = address.split(":")
    with socket.create_connection((host, port)) as stalled:
        stalled.sendall(b"GET /metr")
        assert "/metrics" in get(f"http://{address}/")


@needs_prometheus
def test_promtool_is_content_even_with_odd_names(start_daemon, connect, program, cgroup, cleanup):
    name, leaf = 'a "b" \\ ..{}', 'x"\\y'
    (cgroup / leaf).mkdir()
    daemon = start_daemon(f"session=s -e faults,cycles -M cpus-utilized -G {cgroup.name}/*")
    wait_for(lambda: connect(daemon).read("system/s")["cgroups"]["opened"], "its row")
    connect(daemon).open(["faults/name='}\"x'/", "cpu-clock"], {"cpus": "all"}, name=name)
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)
    text = pmcctl("export", "--once", "-A").stdout
    assert series(text, "pmcd_events_total", session=name, event='}"x')
    assert series(text, "pmcd_events_total", owner="system", cgroup=f"{cgroup.name}/{leaf}")
    assert f"{cgroup.name}/{leaf}" in pmcctl("read", "system/s").stdout
    for check, input in (("metrics",), text), (("rules", "rules.yml"), ""), (("config", "prometheus.yml"), ""):
        result = subprocess.run(["promtool", "check", *check], input=input, cwd=EXAMPLES, text=True,
                                capture_output=True, timeout=PATIENCE)
        assert result.returncode == 0, result.stdout + result.stderr


@needs_prometheus
def test_the_alerts_on_the_daemons_health_fire(start_daemon, connect, program, folder, cleanup):
    """The rules are given what the exporter really says of a healthy daemon, and then of an ailing one."""
    config = folder / "pmcd.conf"
    config.touch()
    daemon = start_daemon(config=config, prefix=["prlimit", "--nofile=64:64"])
    pmcctl = Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)
    healthy = pmcctl("export", "--once").stdout
    config.write_text("nonsense\n")
    daemon.reload("keeping the old")
    for _ in range(25):
        connect(daemon).sessions()
    wait_for(lambda: value(pmcctl("export", "--once").stdout, "pmcd_descriptors") > 32, "the health to change")

    def case(page, alerts):
        return {"interval": "1m",
                "input_series": [{"series": name, "values": f"{number}+0x20"}
                                 for name, number in re.findall(r"^(pmcd_\w+) (\d+)$", page, re.M)],
                "promql_expr_test": [{
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})', "eval_time": "15m",
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in alerts]}]}

    (folder / "cases.yml").write_text(json.dumps({"rule_files": [str(EXAMPLES / "rules.yml")], "tests": [
        case(healthy, []),
        case(pmcctl("export", "--once").stdout, ["PmcdConfigRefused", "PmcdDescriptorsRunningOut"])]}))
    result = run("promtool", "test", "rules", folder / "cases.yml")
    assert result.returncode == 0, result.stdout + result.stderr


@needs_prometheus
def test_the_alerts_on_cgroups_fire(tree, start_daemon, connect, program, folder, cleanup):
    tree.make("few/a", "none", *(f"many/c{n}" for n in range(100)))
    sessions = (f"session={name} -e faults -C 0 -G {tree(name + '/*')}" for name in ("few", "none"))
    config = folder / "pmcd.conf"
    config.touch()
    daemon = start_daemon(*sessions, config=config, prefix=["prlimit", "--nofile=200:200"])
    client, pmcctl = connect(daemon), Pmcctl(program("pmcctl/pmcctl"), daemon.socket, cleanup)
    tree.wait_until_counted(client, "system/few", "few/a")
    config.write_text(f"session many -e faults -C 0 -G {tree('many/*')}\n")
    daemon.reload()
    wait_for(lambda: client.read("system/many")["cgroups"]["failed"], "the failures")
    found = re.findall(r"^(pmcd_session_cgroups_\S+) (\d+)$", pmcctl("export", "--once").stdout, re.M)
    (folder / "cases.yml").write_text(json.dumps({"rule_files": [str(EXAMPLES / "rules.yml")], "tests": [{
        "interval": "1m",
        "input_series": [{"series": name, "values": f"{number}+0x70"} for name, number in found],
        "promql_expr_test": [{
            "expr": 'count by (alertname, session) (ALERTS{alertstate="firing"})', "eval_time": "65m",
            "exp_samples": [{"labels": '{alertname="PmcdCgroupsNotCounted",session="many"}', "value": 1},
                            {"labels": '{alertname="PmcdPatternMatchesNothing",session="none"}', "value": 1}]}]}]}))
    result = run("promtool", "test", "rules", folder / "cases.yml")
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture
def prometheus(folder, cleanup):
    """prometheus(address, ...) starts a server that scrapes those, and gives a function that queries it."""

    def start(*addresses):
        (folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
            {"job_name": "pmcd", "scrape_interval": "200ms", "static_configs": [{"targets": addresses}]}]}))
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            listen = f"127.0.0.1:{spare.getsockname()[1]}"
        server = cleanup.enter_context(subprocess.Popen(
            ["prometheus", f"--config.file={folder}/prometheus.yml", f"--storage.tsdb.path={folder}/tsdb",
             f"--web.listen-address={listen}"], stderr=subprocess.DEVNULL))
        cleanup.callback(server.kill)

        def query(expression, **at):
            try:
                reply = get(f"http://{listen}/api/v1/query?" + urllib.parse.urlencode({"query": expression, **at}))
            except urllib.error.HTTPError as error:
                assert error.code == 503, f"{expression}: {error.read()}"
                return []
            except OSError:
                return []
            return [float(each["value"][1]) for each in json.loads(reply)["data"]["result"]]

        return query

    return start


@needs_prometheus
def test_increase_holds_ten_lives_and_a_restart(tree, start_daemon, connect, export, prometheus, folder):
    """The row begins at zero, as that is the only baseline from which increase() can see all of it."""
    tree.make("service")
    settings = f"state-dir={folder}/state", f"session=s -e faults -G {tree('*')}"
    daemon = start_daemon(*settings, socket=folder / "pmcd.sock")
    client, query = connect(daemon), prometheus(export(daemon.socket))
    row = f'pmcd_events_total{{cgroup="{tree("service")}"}}'
    tree.wait_until_counted(client, "system/s", "service")
    wait_for(lambda: query(row) == [0], "the first scrape")
    for life in range(10):
        tree.make("service")
        tree.wait_until_counted(client, "system/s", "service")
        tree.work("service", 3000)
        tree.remove("service")
        wait_for(lambda: "removed" in tree.entries(client, "system/s")["service"], "the removal")
        if life == 4:
            wait_for(lambda: query(f"{row} >= 15000"), "a scrape before the restart")
            daemon.stop()
            client = connect(start_daemon(*settings, socket=daemon.socket))
    # At the time of a sample there is nothing for increase() to extrapolate.
    (moment,) = wait_for(lambda: query(f"timestamp({row}) and {row} >= 30000"), "the last scrape")
    assert query(f"increase({row}[1h])", time=moment) == [pytest.approx(30000, rel=0.02)]


@needs_prometheus
def test_prometheus_sums_the_rates_of_two_machines(start_daemon, connect, export, prometheus, workload, can_count):
    processes, addresses = [workload(), workload()], []
    for process in processes:
        daemon = start_daemon()
        connect(daemon).open("faults:u,task-clock", {"pid": process.pid}, name="job", metrics=["cpus-utilized"])
        addresses.append(export(daemon.socket))
    query = prometheus(*addresses)

    def scraped_after(moment):
        wait_for(lambda: query(f"count(timestamp(pmcd_events_total) > {moment})") == [2], "both scrapes")

    # The window begins and ends on a scrape of stillness, so it holds all the work and no more.
    scraped_after(0)
    began = time.time()
    scraped_after(began + 0.5)
    for _ in range(10):
        processes[0].do("touch", 2000)
        processes[1].do("touch", 1000)
    scraped_after(time.time() + 3)
    ended = time.time()
    scraped_after(ended)
    window = int((ended - began) * 1000)
    (rate,) = query(f"sum(rate(pmcd_events_total[{window}ms]))", time=ended)
    assert rate == pytest.approx(30000 / (window / 1000), rel=0.25)
    assert query("sum(pmcd_events_total)") == [pytest.approx(30000, abs=100)]

    for panel in json.loads((EXAMPLES / "dashboard.json").read_text())["panels"]:
        expression = re.sub(r"\$(instance|session)", ".*", panel["targets"][0]["expr"])
        found = query(expression.replace("$__rate_interval", "1m"))
        assert found or "cycles" in expression or panel["title"] == "Top-down", panel["title"]
