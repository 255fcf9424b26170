"""Where nodes are listed in Slicer's Data module."""

from typing import Any

import slicer

Node = Any


def put_beside(node: Node, other: Node) -> None:
    """List a node in the study or the folder that holds another."""
    _tree().SetItemParent(_item(node), _tree().GetItemParent(_item(other)))


def put_in_new_folder(node: Node, name: str) -> None:
    """Make a folder where the node is listed, and move the node into it."""
    tree, item = _tree(), _item(node)
    tree.SetItemParent(item, tree.CreateFolderItem(tree.GetItemParent(item), name))


def unlist(node: Node) -> None:
    """Take a node out of the list, and leave it in the scene."""
    if item := _tree().GetItemByDataNode(node):
        _tree().RemoveItem(item, False)


def folder_of(node: Node) -> int:
    """The item that lists a node."""
    return _tree().GetItemParent(_item(node))


def remove_if_empty(folder: int) -> None:
    """Take a folder out of the list, unless something is left in it."""
    if folder != _tree().GetSceneItemID() and not _tree().GetNumberOfItemChildren(folder):
        _tree().RemoveItem(folder)


def _tree() -> Node:
    return slicer.mrmlScene.GetSubjectHierarchyNode()


def _item(node: Node) -> int:
    """The desktop's plugins list a new node, but not while a scene is being processed."""
    tree = _tree()
    return tree.GetItemByDataNode(node) or tree.CreateItem(tree.GetSceneItemID(), node)
