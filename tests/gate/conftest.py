import pytest

# Both laws are fictional.
HUERTOS = """# Ley 7/2031, de 4 de mayo, de Huertos Urbanos

## Artículo 1. Objeto.

Esta ley regula la cesión y el uso de los huertos de propiedad municipal.

## Artículo 2. Solicitud de parcela.

1. Podrán solicitar una parcela las personas mayores de edad empadronadas en el municipio.

2. Las parcelas vacantes se adjudicarán por sorteo público entre los solicitantes.

## Artículo 3. Riego.

1. El riego se hará por goteo, y queda prohibido regar entre el mediodía y la puesta de sol.

2. En caso de sequía, el ayuntamiento podrá cortar el suministro de agua.

## Artículo 4. Animales.

Se prohíbe criar gallinas, conejos o cualquier otro animal en las parcelas. Los perros irán atados.

## Artículo 5. Casetas.

**(Derogado)**

## Artículo 6. Renuncia.

El hortelano podrá renunciar a su parcela si lo comunica por escrito con un preaviso de tres meses.

## Artículo 6 bis. Multas.

Quien venda la cosecha será sancionado con una multa de 3.000 euros.

## Artículo 7. Instalaciones comunes.

{long}

9. Las colmenas de abejas se situarán junto a la valla norte, y solo un apicultor podrá recoger la miel.
""".replace(
    "{long}",
    "\n\n".join(
        f"{number}. El ayuntamiento conservará {thing} en buen estado, revisará su funcionamiento cada temporada y "
        "atenderá los avisos de avería que reciba de la asociación de usuarios, a la que informará de los trabajos "
        "previstos, de su coste y de la empresa a la que se hayan encargado."
        for number, thing in enumerate(
            ["los caminos", "el alumbrado", "los aseos", "el almacén", "la báscula", "el aparcamiento", "los bancos"], 1
        )
    ),
)
BICICLETAS = """# Ley 9/2032, de 1 de junio, de Bicicletas Públicas

## Artículo 1. Casco.

Los ciclistas menores de edad llevarán casco homologado siempre que circulen en bicicleta.

## Artículo 2. Estaciones.

La bicicleta se devolverá anclada en cualquier estación de la red.
"""


@pytest.fixture
def laws(ws):
    ws.add_texts("leyes", {"huertos.md": HUERTOS, "bicicletas.md": BICICLETAS})
    return ws


@pytest.fixture
def no_models(open_workspace, root):
    """A workspace with the laws, whose models are folders with nothing in them."""
    (root / "empty").mkdir()
    ws = open_workspace('[embedder]\nmodel = "empty"\n[reranker]\nmodel = "empty"\n')
    ws.add_texts("leyes", {"huertos.md": HUERTOS})
    return ws
