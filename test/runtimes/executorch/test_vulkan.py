"""Selecting inside the Vulkan backend, with the bundled tables."""

import json
import re
import shutil

import native
import pytest
import vulkan_programs as vk
from executorch_wheel import PACKAGE, PROGRAMS
from vulkan_programs import BUFFER, CHANNELS_PACKED, DEFAULT, HALF, UINT8, Tensor, weight

from opdeps.runtimes import catalogue
from opdeps.runtimes.executorch.backends.vulkan import names, shaders, sources, table

VERSIONS = list(catalogue.family_named("executorch").graph_versions)
SHUFFLE = ("aten.pixel_shuffle.default", Tensor(sizes=(1, 4, 2, 2)), 2, Tensor(sizes=(1, 1, 4, 4)))


@pytest.fixture
def app(project):
    project.write("opdeps.toml", 'runtime = "executorch-1.4.1"')
    write(project, "add.pte", vk.add(Tensor()))
    write(project, "half_add.pte", vk.add(Tensor(HALF)))
    write(project, "cat.pte", vk.cat(3, Tensor()))
    return project


def write(app, name, *calls, **compile_specs):
    (app.root / name).write_bytes(vk.program(vk.payload(*calls), **compile_specs))
    return name


def kept(app, kind, *arguments, containing=""):
    run = app.run("select", *arguments, "--format", "parts", "-o", "-")
    assert run.code == 0, run.stderr
    lines = (line.split("\t") for line in run.stdout.splitlines())
    return {name for each, name in lines if each == f"vulkan-{kind}" and containing in name}


def findings(app, *arguments):
    verdict = app.json("verify", *arguments)["verdicts"][0]
    return [(each["answer"], each["message"]) for each in verdict["findings"]]


def convolution(weights, groups=1, layout=CHANNELS_PACKED):
    image, ones = (
        Tensor(sizes=(1, 8, 8, 8)[: len(weights)], layout=layout),
        (1,) * (len(weights) - 2),
    )
    arguments = image, weight(*weights), None, ones, ones, ones, False, ones, groups, image
    return "aten.convolution.default", *arguments


def test_a_call_keeps_its_own_shader_and_those_that_stage_its_tensors_on_any_gpu(app):
    assert kept(app, "operator", "add.pte") == {"aten.add.Tensor"}
    assert kept(app, "shader", "add.pte") == {
        "binary_add_texture3d_float",
        "nchw_to_image_texture3d_float_float",
        "image_to_nchw_texture3d_float_float",
        "image_to_nchw_coalesced_texture3d_float_float",
    }


def test_every_shader_that_real_runs_looked_up_is_kept_and_few_others(app):
    shutil.unpack_archive(PROGRAMS / "vulkan.zip", app.root / "real")
    reached = json.loads((app.root / "real/reached.json").read_text())
    selected = {name: kept(app, "shader", f"real/{name}") for name in reached}
    assert [name for name in reached if not selected[name].issuperset(reached[name])] == []
    assert sum(map(len, selected.values())) < 1.6 * sum(map(len, reached.values()))


def test_a_half_tensor_keeps_the_float_shader_for_a_gpu_without_halves(app):
    assert kept(app, "shader", "half_add.pte", containing="binary") == {
        "binary_add_texture3d_half",
        "binary_add_texture3d_float",
    }


def test_a_compile_spec_sets_only_the_storage_that_a_tensor_leaves_open(app):
    for storage, expected in [(DEFAULT, "buffer"), (vk.TEXTURE, "texture3d")]:
        model = write(
            app, "spec.pte", vk.add(Tensor(storage=storage)), storage_type_override=BUFFER
        )
        assert kept(app, "shader", model, containing="binary") == {f"binary_add_{expected}_float"}


def test_the_length_of_a_list_and_the_sizes_of_weights_narrow_the_shaders(app):
    assert kept(app, "shader", write(app, "cat.pte", vk.cat(5, Tensor())), containing="concat") == {
        "concat_3_texture3d_float",
        "update_concat_offset_3_int32",
        "concat_2_texture3d_float",
    }
    depthwise = kept(app, "shader", write(app, "dw.pte", convolution((8, 1, 3, 3), groups=8)))
    assert {"conv2d_dw_prepack_weights_float_float", "no_op_float_texture2d"} <= depthwise
    assert not [name for name in depthwise if "5x5" in name or "conv2d_pw" in name]


def test_the_variants_for_every_vendor_and_every_size_are_kept(app):
    plain = kept(app, "shader", write(app, "conv.pte", convolution((8, 8, 3, 3))))
    assert {"conv2d_float", "conv2d_gemm_texture2d_float"} <= plain  # The second is for Mali.
    linear = ("aten.linear.default", Tensor(), weight(8, 8), None, Tensor())
    assert {
        f"linear_vec{rows}_texture3d_texture2d_float" for rows in ("", "_tile_row_1", "_tile_row_2")
    } <= kept(app, "shader", write(app, "linear.pte", linear))


def test_an_operator_that_another_calls_is_kept_only_for_the_layout_that_leads_there(app):
    for layout, called in [
        (vk.HEIGHT_PACKED, {"et_vk.conv1d_pw.default"}),
        (CHANNELS_PACKED, set()),
    ]:
        model = write(app, "conv1d.pte", convolution((8, 8, 1), layout=layout))
        assert kept(app, "operator", model) == {"aten.convolution.default", *called}


@pytest.mark.parametrize(
    ("payload", "cause", "answer"),
    [
        (vk.payload(("my.blur.default", Tensor())), "has no operator my.blur.default", "fail"),
        (vk.payload(vk.cat(3, Tensor(UINT8))), "no shader concat_3_texture3d_uint8", "fail"),
        (vk.payload(vk.add(Tensor(99))), "refuses aten.add.Tensor", "fail"),
        (vk.payload(vk.add(Tensor()), version="1"), "the version '1'", "unknown"),
        (vk.payload(vk.add(Tensor()), identifier=b"VK01"), "not VK00", "unknown"),
        (vk.payload(vk.add(vk.NewKind(40))), "a kind of value that is new", "unknown"),
    ],
    ids=["operator", "shader", "datatype", "version", "format", "value"],
)
def test_what_is_not_understood_keeps_it_whole_and_never_passes(app, payload, cause, answer):
    (app.root / "odd.pte").write_bytes(vk.program(payload))
    run = app.run("select", "add.pte", "odd.pte")
    assert (run.code, "VulkanBackend stays whole" in run.stderr) == (0, True)
    assert cause in run.stderr
    assert "OPDEPS_VULKAN" not in (app.root / "opdeps-out/selected_ops.cmake").read_text()
    assert app.run("verify", "cat.pte").code == 0
    assert app.json("verify", "odd.pte")["answer"] == answer


def test_a_damaged_delegate_is_refused(app):
    (app.root / "bad.pte").write_bytes(vk.program(vk.payload(vk.add(Tensor()))[:-24]))
    run = app.run("select", "bad.pte")
    assert (run.code, "bad.pte" in run.stderr, "damaged" in run.stderr) == (2, True, True)


def test_verify_catches_a_dropped_operator_and_a_dropped_shader(app):
    app.run("select", "add.pte")
    assert findings(app, "add.pte") == []
    assert ("fail", "the vulkan operator aten.cat.default is not selected") in findings(
        app, "cat.pte"
    )
    dropped = "the vulkan shader binary_add_texture3d_half is not selected"
    assert ("fail", dropped) in findings(app, "half_add.pte")


def test_verify_fails_a_call_that_has_no_shader_on_only_some_gpus(app):
    half = Tensor(HALF, sizes=(4, 8))
    call = (
        "aten._weight_int8pack_mm.default",
        half,
        weight(8, 8, datatype=vk.INT8),
        weight(8),
        half,
    )
    run = app.run("select", write(app, "int8.pte", call))
    assert (run.code, "fails on some devices" in run.stderr) == (0, True)
    ((answer, message),) = findings(app, "int8.pte")
    assert (answer, "has_full_float16_buffers_support() is true" in message) == ("fail", True)
    assert "has no shader linear_qcs8w_tiled" in message


def test_an_operator_that_the_version_lacks_fails_verify_and_is_not_pruned_there(app):
    model, old = write(app, "shuffle.pte", SHUFFLE), ("--runtime", "executorch-1.2.0")
    app.run("select", "add.pte", "--with", "all-vulkan", *old)
    assert findings(app, model, *old) == [
        ("fail", f"the Vulkan backend of ExecuTorch 1.2.0 has no operator {SHUFFLE[0]}")
    ]
    app.run("select", model, "--runtime", "executorch-any")
    code = (app.root / "opdeps-out/selected_ops.cmake").read_text()
    assert [each.code_digest in code for each in map(table_of, ("1.2.0", "1.4.1"))] == [False, True]


def table_of(version):
    graph = catalogue.BUNDLED[f"executorch-{version}"].bundled_graph(set())
    (own,) = table.STORE.of_graph(graph).tables
    return own


def test_every_bundled_version_has_a_table_that_knows_its_loader():
    assert all(table_of(version).loader for version in VERSIONS)


def test_the_shaders_are_those_that_the_real_generator_lists(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(PACKAGE / sources.RUNTIME)
    import gen_vulkan_spv

    for file in (PACKAGE / sources.SHADERS).glob("*.yaml"):  # The wheel lacks the templates.
        shutil.copy(file, tmp_path)
        for template in re.findall(r"^(\w+):", file.read_text(), re.MULTILINE):
            (tmp_path / f"{template}.glsl").touch()
    real = sorted(gen_vulkan_spv.SPVGenerator(str(tmp_path), {}, None).output_file_map)
    assert shaders.in_folder(tmp_path) == real
    assert 1000 < len(real) == len(set(real) & set(table_of("1.4.1").shaders))


def test_a_selection_for_any_version_has_what_each_one_needs(app):
    each = [kept(app, "shader", "cat.pte", "--runtime", f"executorch-{v}") for v in VERSIONS]
    assert kept(app, "shader", "cat.pte", "--runtime", "executorch-any") == set().union(*each)


def test_with_all_vulkan_it_is_built_whole_even_before_any_program_needs_it(app):
    assert app.run("select", PROGRAMS / "rand.pte", "--with", "all-vulkan").code == 0
    code = (app.root / "opdeps-out/selected_ops.cmake").read_text()
    assert ("OPTIONS EXECUTORCH_BUILD_VULKAN" in code, "OPDEPS_VULKAN" in code) == (True, False)
    assert app.run("verify", "cat.pte", "half_add.pte").code == 0


def test_an_earlier_selection_is_extended_only_for_the_sources_that_it_was_made_for(app):
    app.run("select", "add.pte", "-o", "old/selected_ops.txt")
    both = ("old/selected_ops.txt", "cat.pte")
    assert kept(app, "shader", *both) == kept(app, "shader", "add.pte", "cat.pte")
    run = app.run("select", *both, "--runtime", "executorch-1.2.0")
    assert "VulkanBackend stays whole" in run.stderr


def test_why_leads_from_an_operator_to_a_shader_with_files_and_lines(app):
    app.run("select", "add.pte")
    first, *steps, last = app.run("why", "binary_add_texture3d_float").stdout.splitlines()
    assert first.endswith("is for the vulkan operator aten.add.Tensor:")
    assert [step.split()[1] for step in steps] == ["add", "add_binary_op_node"]
    assert all("backends/vulkan/runtime/graph/ops/impl/BinaryOp.cpp:" in step for step in steps)
    assert last.endswith("is in add.pte.")
    assert "set_input_tensor" in app.run("why", "nchw_to_image_texture3d_float_float").stdout
    run = app.run("why", "gelu_float_buffer")
    assert (run.code, "does not keep the vulkan shader" in run.stdout) == (1, True)


def test_the_estimate_and_the_gate_count_what_a_program_adds(app):
    def change(*sides):
        estimate = app.json("diff", *sides)["estimate"]
        assert estimate["uncounted"] == []
        return estimate["change"]

    app.run("select", "add.pte", "--with", "all-vulkan", "-o", "whole/selected_ops.txt")
    assert 5_000 < change("add.pte", "half_add.pte") < 60_000
    assert 7_500_000 < change("add.pte", "whole/selected_ops.txt") < 9_000_000

    app.write("opdeps.toml", 'runtime = "executorch-1.4.1"\nmodels = ["model.pte"]')
    shutil.copyfile(app.root / "add.pte", app.root / "model.pte")
    assert app.run("check", "--update").code == app.run("check").code == 0
    shutil.copyfile(app.root / "half_add.pte", app.root / "model.pte")
    run = app.run("check")
    assert (run.code, "binary_add_texture3d_half" in run.stdout) == (1, True)


def test_a_binary_shows_which_parts_it_has(app):
    listed = f"{names.LIST_START} aten.add.Tensor | {' '.join(kept(app, 'shader', 'add.pte'))}"
    for pruned, answers in [("", ["pass", "pass"]), (listed, ["pass", "fail"])]:
        texts = ("VulkanBackend", "13VulkanBackend", "executorch_prim::et_view.default", pruned)
        app.write("app.cpp", f"const char* texts[] = {{{json.dumps(texts)[1:-1]}}};")
        native.call("g++", "-shared", "-fPIC", "app.cpp", "-o", "app.so", cwd=app.root)
        report = app.json("verify", "add.pte", "half_add.pte", "--binary", "app.so")
        assert [each["answer"] for each in report["verdicts"]] == answers


NO_OPERATOR = "VulkanBackend.cpp:480] assert failed (VK_HAS_OP(op_name)): Missing operator: "
NO_SHADER = "(it != listings_.end()) is false! Could not find ShaderInfo with name "


@pytest.mark.parametrize(
    ("log", "version", "said", "is_rebuilt"),
    [
        (NO_OPERATOR + SHUFFLE[0], "1.4.1", f"lacks the vulkan operator {SHUFFLE[0]}.", True),
        (NO_OPERATOR + SHUFFLE[0], "1.2.0", f"has no operator {SHUFFLE[0]} in", False),
        (NO_OPERATOR + SHUFFLE[0], "any", "Either a selection dropped it", True),
        (NO_SHADER + "gelu_half_buffer", "1.4.1", "lacks the vulkan shader gelu_half_buffer", True),
        (NO_SHADER + "concat_3_texture3d_uint8", "1.4.1", "no selection brings it", False),
    ],
)
def test_explain_tells_a_dropped_part_from_one_that_never_was(app, log, version, said, is_rebuilt):
    run = app.run("explain", app.write("crash.log", log), "--runtime", f"executorch-{version}")
    assert (said in run.stdout, "Build again from" in run.stdout) == (True, is_rebuilt)
    assert "kernel" not in run.stdout
