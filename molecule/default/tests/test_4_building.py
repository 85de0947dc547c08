"""Rebuilds and failed builds, on the probe project."""

from concurrent.futures import ThreadPoolExecutor

import pytest

CURRENT = "/opt/gpufleet/llama.cpp/current"


@pytest.fixture
def rack(hosts):
    before = hosts["rack"].sh(f"readlink {CURRENT}")
    yield hosts["rack"]
    hosts["rack"].sh(f"ln -sfn {before} {CURRENT}")


def patch(tmp_path, text):
    (tmp_path / "change.patch").write_text(text)
    return [str(tmp_path / "change.patch")]


def version(host):
    return host.sh(f"{CURRENT}/bin/llama-server --version")


@pytest.mark.slow
def test_a_changed_input_is_named_and_built_beside_the_old(rack):
    old = rack.sh(f"readlink {CURRENT}")
    run = rack.play("playbooks/site.yml", "--diff", llama_cpp_cmake_options={"PROBE_VERSION": "2"})
    assert '+    "PROBE_VERSION": "2"' in run.output
    assert version(rack) == "version: 2"
    assert rack.sh(f"{old}/bin/llama-server --version") == "version: 1"
    assert rack.play().changed == 1  # only the link: the old build is still there


@pytest.mark.slow
def test_a_failed_build_leaves_the_old_one(rack, tmp_path):
    broken = "--- a/main.cpp\n+++ b/main.cpp\n@@ -2,3 +2,3 @@\n"
    broken += " #include <string>\n-\n+#error broken by the patch\n int launch();\n"
    error = rack.play(llama_cpp_patches=patch(tmp_path, broken)).error
    assert all(text in error for text in ("main.cpp:3:2: error: #error broken", "Likely cause", "build.log"))
    assert "does not apply" in rack.play(llama_cpp_patches=patch(tmp_path, broken.replace("launch", "other"))).error
    assert "does not use GGML_TYPO" in rack.play(llama_cpp_cmake_options={"GGML_TYPO": True}).error
    assert version(rack) == "version: 1"


def test_a_build_without_code_for_a_card_is_not_put_into_service(rack, tmp_path):
    old = rack.sh(f"readlink {CURRENT}")
    wrong = (
        "--- a/CMakeLists.txt\n+++ b/CMakeLists.txt\n@@ -17,2 +17,3 @@\n"
        "     enable_language(CUDA)\n+    set(CMAKE_CUDA_ARCHITECTURES 89-real)\n"
        "     add_library(ggml-cuda kernel.cu)\n"
    )
    assert "Build for 86-real" in rack.play(llama_cpp_patches=patch(tmp_path, wrong)).error
    assert rack.sh(f"readlink {CURRENT}") == old


@pytest.mark.slow
def test_a_build_outlives_a_dropped_connection(rack):
    with ThreadPoolExecutor() as pool:
        running = pool.submit(rack.play, llama_cpp_cmake_options={"PROBE_VERSION": "3", "PROBE_PAUSE": 40})
        rack.sh("timeout 200 sh -c 'until pgrep -fx \"sleep 40\"; do sleep 0.5; done'")
        rack.sh("pkill -KILL -f '^sshd: root'")
        run = running.result()
    assert run.code == 0, run.output
    assert "connection lost; the job goes on" in run.output
    assert version(rack) == "version: 3"
    assert rack.manifest()["seconds"] < 80  # built once


@pytest.mark.slow
def test_a_build_that_does_not_serve_gives_way_to_the_previous_one(rack, tmp_path):
    old, instances = rack.sh(f"readlink {CURRENT}"), {"probe": {"model": {"path": "/srv/upstream/tiny.gguf"}}}
    instances["probe"]["cards"] = "none"
    assert rack.serve(instances).code == 0
    dies = "--- a/server.cpp\n+++ b/server.cpp\n@@ -7,2 +7,3 @@\n int serve(int port) {\n+    return 1;\n"
    dies += '     if (const char * seconds = std::getenv("PROBE_LOAD_SECONDS")) {\n'
    error = rack.play(llama_server_instances=instances, llama_cpp_patches=patch(tmp_path, dies)).error
    assert "answers again with its previous settings and build" in error
    assert (rack.sh(f"readlink {CURRENT}"), "version 1" in rack.request()) == (old, True)
    assert rack.serve({}).code == 0


@pytest.mark.slow
def test_a_build_that_refuses_a_flag_before_a_download_gives_way_too(rack):
    old, probe = rack.sh(f"readlink {CURRENT}"), {"model": {"path": "/srv/upstream/tiny.gguf"}, "cards": "none"}
    assert rack.serve({"probe": probe}).code == 0
    probe |= {"model": {"url": "http://127.0.0.1:8000/tiny.gguf", "sha256": "0" * 64}, "options": {"unheard-of": 1}}
    run = rack.play(llama_server_instances={"probe": probe}, llama_cpp_cmake_options={"PROBE_VERSION": "2"})
    assert "has no flag 'unheard-of'" in run.error
    assert rack.sh(f"readlink {CURRENT}") == old
    assert rack.serve({}).code == 0
