"""Android and iOS projects: their targets, compile databases, headers and GPU sources."""

import json

import pytest

from opdeps.cxx.project import toolchain

CHECK = "#if !({})\n#error wrong platform\n#endif\n"
# Each branch calls a function that nothing defines, so the errors show which were parsed.
BRANCHES = """
    void on_android(), on_apple(), elsewhere();
    extern "C" __attribute__((visibility("default"))) void entry() {
    #if defined(__ANDROID__)
      on_android();
    #elif defined(__APPLE__)
      on_apple();
    #else
      elsewhere();
    #endif
    }
"""


def called(run, names=("on_android", "on_apple", "elsewhere")):
    return {name for name in names if f"{name} is not defined" in run.stderr}


@pytest.mark.parametrize(
    ("target", "condition"),
    [
        ("android", "__ANDROID__ && __aarch64__"),
        ("arm64-v8a", "__ANDROID__ && __aarch64__ && defined(ANDROID)"),
        ("armeabi-v7a", "__ANDROID__ && __arm__"),
        ("x86_64", "__ANDROID__ && __x86_64__"),
        ("x86-64", "__x86_64__"),
        ("ios", "__APPLE__ && __aarch64__ && !__ANDROID__"),
        ("ios-simulator", "__APPLE__ && __APPLE_EMBEDDED_SIMULATOR__"),
    ],
)
def test_a_target_sets_its_platforms_macros(project, target, condition):
    project.write("src/a.cpp", '#include <string>\n#include "check.inc"\n')
    project.write("src/check.inc", CHECK.format(condition))
    run = project.analyze("--target", target)
    assert run.code == 0, run.stderr


def test_with_no_platform_named_each_that_is_tested_for_counts(project):
    project.write("src/a.cpp", BRANCHES)
    run = project.analyze()
    assert called(run) == {"on_android", "on_apple", "elsewhere"}
    assert "src/a.cpp:3: note: this tests for Android" in run.stderr
    assert "src/a.cpp:5: note: this tests for iOS" in run.stderr
    assert called(project.analyze("--target", "android")) == {"on_android"}
    assert called(project.analyze("--target", "android", "--target", "ios")) == {
        "on_android",
        "on_apple",
    }


def test_a_platforms_branch_that_does_not_parse_is_reported_at_its_line(project):
    project.write("src/a.cpp", "// __ANDROID__\n#ifdef __APPLE__\n#include <Absent/A.h>\n#endif\n")
    run = project.analyze()
    assert run.code == 1
    assert "src/a.cpp:2: error: the code for iOS here is not analysed" in run.stderr
    assert "Android" not in run.stderr
    assert project.analyze("--target", "android").code == 0
    assert project.analyze("--", "--target=aarch64-linux-gnu").code == 0


def test_all_abis_of_one_gradle_variant_are_taken(project):
    source = project.write(
        "app/src/main/cpp/a.cpp",
        """
        void on_64(), on_32(), in_debug();
        extern "C" __attribute__((visibility("default"))) void entry() {
        #if !defined(NDEBUG)
          in_debug();
        #elif defined(__aarch64__)
          on_64();
        #else
          on_32();
        #endif
        }
        """,
    )
    project.write("app/opdeps.toml", "")
    triples = {"arm64-v8a": "aarch64", "armeabi-v7a": "armv7"}
    for variant, flag in (("Debug", "-g"), ("RelWithDebInfo", "-DNDEBUG")):
        for abi, processor in triples.items():
            command = f"clang++ --target={processor}-none-linux-android24 {flag} -c {source}"
            entry = {"directory": str(project.root), "file": str(source), "command": command}
            folder = f"app/.cxx/{variant}/4x2b1a5c/{abi}"
            project.write(f"{folder}/compile_commands.json", json.dumps([entry]))
    names = ("on_64", "on_32", "in_debug")
    run = project.run("analyze", "app/src/main/cpp")
    assert called(run, names) == {"on_64", "on_32"}, run.stderr
    chosen = project.run("analyze", "app/src/main/cpp", "-p", "app/.cxx/Debug")
    assert called(chosen, names) == {"in_debug"}, chosen.stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.c", 'jint f(JNIEnv* e) { return (*e)->ThrowNew(e, (*e)->FindClass(e, "E"), "m"); }'),
        ("a.cpp", 'jint f(JNIEnv* e) { return e->ThrowNew(e->FindClass("E"), "m"); }'),
    ],
)
def test_jni_needs_no_jdk(project, name, text):
    project.write(f"src/{name}", f"#include <jni.h>\n#include <android/bitmap.h>\n{text}\n")
    run = project.analyze("--target", "android", JAVA_HOME="")
    assert run.code == 0, run.stderr


def test_pytorchs_headers_parse_for_ios_and_what_they_only_declare_there_is_no_alarm(project):
    project.write(
        "src/a.cpp",
        """
        #include <c10/core/impl/LocalDispatchKeySet.h>
        C10_API bool f() { return c10::impl::tls_local_dispatch_key_set().included_.empty(); }
        """,
    )
    run = project.analyze("--target", "ios", "--target", "android")
    assert run.code == 0, run.stderr
    assert "tls_local_dispatch_key_set" not in run.stderr


def test_an_sdk_with_a_newer_libcxx_keeps_its_other_headers(project):
    include = project.root / "sdk/usr/include"
    include.mkdir(parents=True)
    for header in (toolchain.library_folder() / "libc/include/any-macos-any").iterdir():
        (include / header.name).symlink_to(header)
    project.write("sdk/usr/include/c++/v1/__config", "#  define _LIBCPP_VERSION 210100\n")
    project.write("sdk/usr/include/c++/v1/string", "#error not for clang 18\n")
    project.write("sdk/usr/include/only_in_sdk.h", "#define FROM_SDK 1\n")
    project.write("src/a.cpp", "#include <string>\n#include <only_in_sdk.h>\nstd::string s;\n")
    run = project.analyze("--target", "ios", "--", "-isysroot", "sdk")
    assert run.code == 0, run.stderr
    assert "cannot parse the libc++ 21" in run.stderr


@pytest.mark.parametrize(
    ("text", "is_left_out"),
    [
        ("#include <ATen/mps/MPSStream.h>\n", True),
        ("#import <Metal/Metal.h>\nTORCH_LIBRARY_IMPL(ns, MPS, m) {}\n", True),
        ("#import <Metal/Metal.h>\nvoid draws_the_apps_screen() {}\n", False),
        ("#include <ATen/mps/MPSStream.h>\nTORCH_LIBRARY_IMPL(ns, CPU, m) {}\n", False),
    ],
)
def test_only_a_source_that_is_all_for_a_gpu_is_left_out(project, text, is_left_out):
    project.write("src/plain.cpp", "int plain;\n")
    project.write("src/other.mm", "#include <absent.h>\n" + text)
    run = project.analyze()
    assert ("left out GPU sources" in run.stderr, run.code == 0) == (is_left_out, is_left_out)


def test_a_function_that_only_a_gpu_source_defines_does_not_block(project):
    project.write("src/k.cu", "namespace k {\nint launch(int a,\n  int b) {\n  absent();\n}\n}\n")
    user = """
        namespace k {{ int launch(int, int); void absent(); }}
        extern "C" __attribute__((visibility("default"))) void entry() {{ k::{}; }}
    """
    project.write("src/a.cpp", user.format("launch(1, 2)"))
    run = project.analyze()
    assert (run.code, "note: k::launch is not defined" in run.stderr) == (0, True)
    project.write("src/a.cpp", user.format("absent()"))
    assert project.analyze().code == 1


@pytest.mark.parametrize(
    "definition",
    [
        "namespace other { int launch(int a) { return a; } }",
        "namespace k { struct Inner { int launch(int a) { return a; } }; }",
        "namespace k { static int launch(int a) { return a; } }",
        "namespace k { namespace { int launch(int a) { return a; } } }",
    ],
)
def test_another_function_of_that_name_in_a_gpu_source_excuses_nothing(project, definition):
    project.write("src/k.cu", definition)
    project.write(
        "src/a.cpp", 'namespace k { int launch(int); }\nextern "C" void entry() { k::launch(1); }'
    )
    run = project.analyze()
    assert (run.code, "error: k::launch is" in run.stderr) == (1, True)


@pytest.mark.parametrize(("scope", "is_suggested"), [("app", True), ("lib", False)])
def test_one_resolve_is_suggested_for_a_namespace_that_is_not_the_users(
    project, scope, is_suggested
):
    project.write(
        "src/a.cpp",
        f"""
        namespace lib {{ void a(), b(); }}
        namespace {scope} {{
        __attribute__((visibility("default"))) void entry() {{ lib::a(); lib::b(); }}
        }}
        """,
    )
    run = project.analyze()
    assert run.code == 1
    assert ('function = "lib::*"' in run.stdout + run.stderr) == is_suggested
