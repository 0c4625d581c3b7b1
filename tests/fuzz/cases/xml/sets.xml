<?xml version="1.0"?>
<metrics>
<set symbol_name="RenderBasic" name="Pixel &amp; shading" chipset="TGLGT2" hw_config_guid="01234567-0123-0123-0123-0123456789ab">
<counter symbol_name="Pixels" data_type="uint64" units="pixels" description="d" equation="A 21 READ 4 UMUL" max_equation="100" availability="$SliceMask 1 AND"/>
<counter symbol_name="Each" data_type="float" equation="$Pixels A 6 READ FDIV" low_watermark="1" semantic_type="ratio" mdapi_group="GPU"/>
<register_config type="NOA" availability="$SubsliceMask 0x1 AND" priority="1"><register address="0x9888" value="0x1"/></register_config>
<register_config type="OA"><register address="0xD920" value="0"/></register_config>
</set>
<set symbol_name="Other" chipset="BMG" oa_format="576B_PEC64LL"><counter symbol_name="P" equation="PEC 3 READ $XeCoreTotalCount UDIV"/>
<register_config type="FLEX"><register address="0xE458" value="5"/></register_config></set>
</metrics>
