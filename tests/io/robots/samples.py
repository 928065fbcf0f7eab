"""The elements of small URDFs."""

LIMIT = '<limit lower="-1" upper="2.5"/>'


def links(names):
    return "".join(f'<link name="{name}"/>\n' for name in names)


def joint(parent, child, kind="revolute", inside=LIMIT):
    """A joint that is named after its links."""
    return (
        f'<joint name="{parent}{child}" type="{kind}">'
        f'<parent link="{parent}"/><child link="{child}"/>{inside}</joint>\n'
    )


def collision(shape, origin=""):
    return f"<collision>{origin}<geometry>{shape}</geometry></collision>"


def link_with(*shapes):
    return f'<link name="a">{"".join(map(collision, shapes))}</link>'


def mesh(filename, scale="1 1 1"):
    return f'<mesh filename="{filename}" scale="{scale}"/>'
