"""From a frame and four torsions to all the atoms of a residue.

The rigid groups are RhoFold+'s (see geometry.json). Their bond lengths are not ideal.
"""

import json
from importlib.resources import files

import torch
from torch import Tensor, nn
from torch.nn import functional

from e2efold.molecule.nucleotides import ATOM_NAMES, SLOTS
from e2efold.molecule.sequence import BASES
from e2efold.network.frames import Frames

GEOMETRY = json.loads(files(__package__).joinpath("geometry.json").read_bytes())
RESIDUES = [GEOMETRY["residues"][base] for base in BASES]
GROUPS = ["main", *RESIDUES[0]["groups"]]


class AtomBuilder(nn.Module):
    """Has no weights: it is a module so that its tables follow the network's device."""

    rotations: Tensor
    translations: Tensor
    positions: Tensor
    membership: Tensor

    def __init__(self) -> None:
        super().__init__()
        groups = [residue["groups"].values() for residue in RESIDUES]
        positions = torch.zeros(len(BASES), SLOTS, 3)
        membership = torch.zeros(len(BASES), len(GROUPS), SLOTS, 1)
        for code, residue in enumerate(RESIDUES):
            for name, group, position in residue["atoms"]:
                slot = ATOM_NAMES[BASES[code]].index(name)
                positions[code, slot] = torch.tensor(position)
                membership[code, GROUPS.index(group), slot] = 1
        tables = {
            "rotations": [[group["rotation"] for group in own] for own in groups],
            "translations": [[group["translation"] for group in own] for own in groups],
            "positions": positions,
            "membership": membership,
        }
        for name, table in tables.items():
            self.register_buffer(name, torch.as_tensor(table), persistent=False)

    def forward(self, codes: Tensor, frames: Frames, angles: Tensor) -> Tensor:
        """Build atoms (B, L, SLOTS, 3) for base codes (B, L). Empty slots are zero."""
        angles = functional.normalize(angles, dim=-1, eps=1e-4)
        angles = angles / (angles.norm(dim=-1, keepdim=True) + 1e-4)
        rotations, translations = self.rotations[codes], self.translations[codes]
        placed = {"main": frames}
        for index, (name, group) in enumerate(RESIDUES[0]["groups"].items()):
            cos, sin = angles[..., group["angle"], :, None].unbind(-2)
            x, y, z = rotations[..., index, :, :].unbind(-1)
            turned = torch.stack([x, cos * y + sin * z, cos * z - sin * y], dim=-1)
            offset = Frames(turned, translations[..., index, :])
            placed[name] = placed[group["parent"]] @ offset
        positions = self.positions[codes]
        atoms = torch.stack([placed[name].to_global(positions) for name in GROUPS], -3)
        return (atoms * self.membership[codes]).sum(-3)
