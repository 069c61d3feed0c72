import unicodedata

import pytest

from legajo.legal import find_in_query, find_references


def summary(references):
    return "; ".join(
        ",".join(key.removeprefix("article ") for key in r.provisions) + "@" + ("=" if r.same_law else r.law)
        for r in references
    )


TEXTS = {
    "Según el artículo 147 de la Ley de Sociedades de Capital procede.": "147@Ley de Sociedades de Capital",
    "El art. 54.2 ET permite el despido": "54@ET",
    "EL ARTÍCULO 54 DEL ESTATUTO DE LOS TRABAJADORES DICE": "54@ESTATUTO DE LOS TRABAJADORES",
    "art. 1.902 del Código Civil y la Ley Hipotecaria": "1902@Código Civil",
    "art. 1902 C.C. y otros": "1902@C.C.",
    "art. 50 C.Com.": "50@C.Com",
    "art. 5 del Código Civil catalán establece": "5@Código Civil catalán",
    "art. 5 CC de Cataluña": "5@CC de Cataluña",
    "el artículo 14 de la Constitución proclama la igualdad": "14@Constitución",
    "el artículo 9 de la ley de propiedad horizontal obliga a pagar": "9@ley de propiedad horizontal",
    "el artículo 9 del Código Civil de forma expresa": "9@Código Civil",
    "art 9 lph": "9@lph",
    "articulo 147 ley sociedades capital": "147@ley sociedades capital",
    "**artículo 147** de la *LSC*": "147@LSC",
    "el artículo 147 (LSC)": "147@LSC",
    "véase LSC, art. 5": "5@LSC",
    "El Estatuto de los Trabajadores (art. 38) fija": "38@Estatuto de los Trabajadores",
    "la Ley 39/2015, en su artículo 21, obliga": "21@Ley 39/2015",
    "El Código Penal castiga en su artículo 234 el hurto": "234@Código Penal",
    "art. 21 de la Ley 39/2015, de 1 de octubre, que obliga": "21@Ley 39/2015, de 1 de octubre",
    "artículo 54, apartado 2, letra a), del ET": "54@ET",
    "artículo 45.1.d) del ET": "45@ET",
    "artículo 54.1 y 2 ET": "54@ET",
    "artículo 149.1.6.ª, 8.ª y 21.ª de la Constitución": "149@Constitución",
    "artículos 361, 362 bis o 363 ter CP": "361,362 bis,363 ter@CP",
    "arts. 10-12 LAU": "10,11,12@LAU",
    "artículos 1101 y ss. del Código Civil": "1101@Código Civil",
    "artículos 338 de la presente ley y 12 del Real Decreto 1066/2007": "338@=; 12@Real Decreto 1066/2007",
    "el artículo 5 y el artículo 6 de la LSC": "5@LSC; 6@LSC",
    "art. 5 LSC, art. 6 ET": "5@LSC; 6@ET",
    "artículo 10 de esta ley": "10@=",
    "artículo 10 del mismo texto legal": "10@=",
    "artículo 10 de la citada ley": "10@=",
    "artículo 10 de la citada Ley 39/2015": "10@Ley 39/2015",
    "lo dispuesto en el artículo 160 se aplica": "160@",
    "Rige la constitución del fondo en el artículo 9": "9@",
    "los artículos 5 y 6, 30 días después": "5,6@",
    "el artículo 5 a 30 trabajadores": "5@",
    "disposición adicional primera de la LAU": "additional 1@LAU",
    "DT 2.ª LAU": "transitional 2@LAU",
    "artículo 6 del Reglamento (UE) 2016/679 exige": "6@Reglamento (UE) 2016/679",
    "artículo 245 de la Ley N° 20.744": "245@Ley N° 20.744",
    "artículo 47, fracción II, de la Ley Federal del Trabajo": "47@Ley Federal del Trabajo",
    "Article 6(1)(a) of the GDPR requires consent": "6@GDPR",
    "Articles 12 to 14 of Regulation (EU) 2016/679": "12,13,14@Regulation (EU) 2016/679",
    "Section 12 of the Companies Act 2006 applies": "section 12@Companies Act 2006",
    "section 3 of this Act": "section 3@=",
    "la cláusula quinta del presente contrato": "clause 5@=",
    "under clause 7 the buyer pays": "clause 7@",
    "Por otra parte 5 socios; este artículo. 2. Los artículos de lujo; the art one sees; Sección 2.ª": "",
}


@pytest.mark.parametrize(("text", "expected"), TEXTS.items())
def test_references_in_text(text, expected):
    assert summary(find_references(text)) == expected


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_the_span_is_in_the_original_text(form):
    text = unicodedata.normalize(form, "İß ﬁ Según el artículo 14 de la Constitución Española, sí.")
    [reference] = find_references(text)
    assert text[reference.start : reference.end] == unicodedata.normalize(
        form, "artículo 14 de la Constitución Española"
    )


@pytest.mark.parametrize(
    ("text", "paragraph"),
    [("art. 54.2", "2"), ("art. 1.902", ""), ("art. 54, párrafo segundo", "2"), ("apartado 3 del artículo 9", "3")],
)
def test_paragraph(text, paragraph):
    assert find_references(text)[0].paragraph == paragraph


def test_a_subdivision_is_its_own_provision_only_where_the_law_has_it():
    [reference] = find_references("art. 76.f LCS")
    assert reference.locate({"article 76", "article 76 f"}) == {"article 76": "article 76 f"}
    assert reference.locate({"article 76"}) == {"article 76": "article 76"}
    assert reference.locate({"article 75"}) == {"article 76": None}


def test_ranges_and_pointers_are_told_apart():
    own, earlier = find_references("Los artículos 1 a 3 de esta ley. Los artículos 1 y 3 de dicha ley.")
    assert (own.is_range, own.cited_earlier) == (True, False)
    assert (earlier.is_range, earlier.cited_earlier) == (False, True)


def test_a_list_is_bounded():
    [reference] = find_references("artículos " + ", ".join(map(str, range(1, 3000))))
    assert len(reference.provisions) == 500


QUERIES = {
    "348 bis LSC": "348 bis@LSC",
    "348 bis": "348 bis@",
    "1902 CC": "1902@CC",
    "cc 1902": "1902@cc",
    "LPH 9": "9@LPH",
    "lau 36": "36@lau",
    "36 lau": "36@lau",
    "54.2 et": "54@et",
    "código civil 1902": "1902@código civil",
    "1902 del código civil": "1902@código civil",
    "código civil artículo 1902": "1902@código civil",
    "ley 39/2015 art 21": "21@ley 39/2015",
    "ley 39/2015 21": "21@ley 39/2015",
    "art 36 lau fianza": "36@lau",
    "pago art 36 lau": "36@lau",
    "fianza lau art 36": "36@lau",
    "constitución artículo 14": "14@constitución",
    "artículo 14 constitución": "14@constitución",
    "qué dice el artículo 14": "14@",
    "ley 39/2015": "",
    "30 días de vacaciones": "",
    "Companies Act 2006": "",
    "1902": "",
    "": "",
}


@pytest.mark.parametrize(("query", "expected"), QUERIES.items())
def test_references_in_queries(query, expected):
    assert summary(find_in_query(query)) == expected


def test_a_query_says_how_sure_it_is():
    flags = [
        (r.tentative, r.law_is_guess) for q in ("art 9 LPH", "LPH 9", "348 bis dividendos") for r in find_in_query(q)
    ]
    assert flags == [(False, False), (True, False), (False, True)]
