from teqa_gui.domain.forms import FieldType, load_forms
from teqa_gui.domain.trends.repeatability import find_repeatability_limit
from tests.factories import FORM_ID


def test_every_form_is_consistent():
    for form in load_forms().values():
        assert len({field.id for field in form.fields}) == len(form.fields)
        for field in form.fields:
            assert all(field.scale[0] <= region.score <= field.scale[1] for region in field.anchors)
            assert field.options or field.field_type is not FieldType.CHOICE
            assert field.prompt or not field.is_user_named
            assert not field.measure_id or find_repeatability_limit("rating", field.measure_id)


def test_published_forms_have_expected_scales_and_directions():
    def list_scales(form_id):
        fields = (
            field
            for field in load_forms()[form_id].fields
            if field.is_scored and not field.is_user_named
        )
        return [(field.field_type, field.scale[1], field.better) for field in fields]

    assert list_scales("cape_vr") == [(FieldType.VISUAL_ANALOG, 100, "lower")] * 4
    assert list_scales("grbas") == [(FieldType.GRADE, 3, "lower")] * 5
    assert list_scales("iinfvo") == [(FieldType.VISUAL_ANALOG, 100, "higher")] * 5
    assert list_scales("questionnaires") == [
        (FieldType.NUMBER, 40, "lower"),
        (FieldType.NUMBER, 100, "higher"),
        (FieldType.NUMBER, 102, "lower"),
    ]


def test_cape_v_style_form_has_six_fixed_and_two_user_named_scales():
    analog_fields = [
        field
        for field in load_forms()[FORM_ID].fields
        if field.field_type is FieldType.VISUAL_ANALOG
    ]
    assert [field.is_user_named for field in analog_fields] == [False] * 6 + [True] * 2
    assert [field.id for field in analog_fields[:6] if field.prompt] == ["pitch", "loudness"]
    assert {(field.scale, field.options) for field in analog_fields} == {
        ((0, 100), ("Consistent", "Intermittent"))
    }
