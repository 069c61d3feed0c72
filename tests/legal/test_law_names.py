import pytest

from legajo.legal import Law, LawNames

APPROVES = "por el que se aprueba el texto refundido de la"
# Each title, with names that must resolve to it alone.
TITLES = {
    "Real Decreto de 24 de julio de 1889 por el que se publica el Código Civil": (
        "CC|C.c.|del Código Civil|codigo civil establece que|Código Civil español|Cód. Civil"
    ),
    "Real Decreto de 22 de agosto de 1885 por el que se publica el Código de Comercio": "CCom|C. de c.|C.Com.",
    "Ley Orgánica 10/1995, de 23 de noviembre, del Código Penal": "CP|Código Penal de 1995|LO 10/1995",
    "Constitución Española": "CE|la Constitución|Constitución Española de 1978",
    f"Real Decreto Legislativo 1/2010, de 2 de julio, {APPROVES} Ley de Sociedades de Capital": (
        "LSC|trlsc|RDL 1/2010|RDLeg. 1/2010|ley sociedades capital|lsc dividendos|Ley de Sociedades de Capital (LSC)"
        "|texto refundido de la Ley de Sociedades de Capital|Ley de Sociedades de Capital y el Código Civil"
    ),
    f"Real Decreto Legislativo 2/2015, de 23 de octubre, {APPROVES} Ley del Estatuto de los Trabajadores": (
        "ET|E.T.|TRLET|estatuto trabajadores|Ley del Estatuto de los Trabajadores"
    ),
    "Ley 29/1994, de 24 de noviembre, de Arrendamientos Urbanos": "LAU|lau 2024|Ley 29/94|29/1994",
    "Ley 40/2015, de 1 de octubre, de Régimen Jurídico del Sector Público": "LRJSP|Ley del Sector Público",
    "Ley Orgánica 3/2018, de 5 de diciembre, de Protección de Datos Personales y garantía de los derechos digitales": (
        "LOPD|LOPDGDD|ley de protección de datos|Ley 3/2018, de protección de datos"
    ),
    "Ley 19/2013, de 9 de diciembre, de transparencia, acceso a la información pública y buen gobierno": (
        "Ley de Transparencia|LTAIBG"
    ),
    "Ley 3/2009, de 3 de abril, por la que se modifica la Ley de Sociedades de Capital": "Ley 3/2009",
    "Reglamento (UE) 2016/679 del Parlamento Europeo y del Consejo, de 27 de abril de 2016, relativo a la protección "
    "de las personas físicas (Reglamento general de protección de datos)": (
        "RGPD|Reglamento 2016/679|Regulation (EU) 2016/679|Reglamento General de Protección de Datos"
    ),
    "General Data Protection Regulation": "of the GDPR|General Data Protection Regulation",
    "Companies Act 2006": "the Companies Act|Companies Act 2006|CA 2006",
    "Ley Federal del Trabajo": "LFT|ley federal del trabajo",
    "Ley N° 20.744 de Contrato de Trabajo": "LCT|Ley 20744|Ley de Contrato de Trabajo",
    "Ley de Contrato de Seguro (Ley 50/1980)": "LCS|Ley 50/1980",
    "Ley 1258 de 2008": "Ley 1258/2008|ley 1258",
    "Código del Trabajo de Chile": "Código del Trabajo|Código del Trabajo chileno",
    "Contrato de suministro": "contrato de suministro",
}
NAMES = LawNames(Law(n, title, f"{n}.md") for n, title in enumerate(TITLES))


@pytest.mark.parametrize(
    ("name", "law"), [(name, n) for n, names in enumerate(TITLES.values()) for name in names.split("|")]
)
def test_a_name_resolves_to_its_law(name, law):
    assert NAMES.resolve(name) == [law]


def test_a_title_resolves_to_its_law():
    assert [NAMES.resolve(title) for title in TITLES] == [[n] for n in range(len(TITLES))]


@pytest.mark.parametrize(
    "name",
    [
        "",
        "Ley",
        "Código",
        "LEC",
        "LRJS",
        "Ley de Enjuiciamiento Civil",
        "Código Civil de Cataluña",
        "código civil catalán",
        "CC de Cataluña",
        "Código Civil y Comercial",
        "Código Penal Militar",
        "Código Penal de 1973",
        "Constitución de Colombia",
        "Ley General de la Seguridad Social",
        "Reglamento del Registro Mercantil",
        "Ley 1/2010",
        "Ley 3/2018",
        "Ley 19/2013, de 2 de mayo",
        "Ley de Sociedades Profesionales",
        "Ley de Contratos del Sector Público",
        "Ley de Transparencia de Andalucía",
        "texto refundido de la Ley de Arrendamientos Urbanos",
        "Companies Act 1985",
    ],
)
def test_a_look_alike_does_not_resolve(name):
    assert NAMES.resolve(name) == []


def test_the_commercial_code_is_not_cc_even_alone():
    assert LawNames([Law(1, "Código de Comercio", "a.md")]).resolve("CC") == []


def test_file_names_and_aliases():
    names = LawNames(
        [Law(1, "Normas internas", "rrhh/manual_de_viajes.md", ("MV",)), Law(2, "Otro", "b.md", ("ley rider",))]
    )
    for name in ("manual_de_viajes.md", "rrhh/manual_de_viajes.md", "manual de viajes", "mv", "Normas internas"):
        assert names.resolve(name) == [1]
    assert names.resolve("de la Ley Rider, que") == [2]


def test_shared_initials_are_ambiguous_until_an_alias_settles_them():
    laws = [Law(1, "Ley de Propiedad Intelectual", "a.md"), Law(2, "Ley de Propiedad Industrial", "b.md")]
    assert LawNames(laws).resolve("LPI") == [1, 2]
    assert LawNames([laws[0], Law(2, laws[1].title, "b.md", ("LPI",))]).resolve("la LPI") == [2]
