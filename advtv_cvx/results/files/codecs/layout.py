"""The form in which samples were passed: dtypes, categories, image shape and index."""

from typing import Any

from advtv_cvx._arrays import Array
from advtv_cvx.model.data.categories import category_array, category_keys
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.results.files.codecs.base import Arrays, Json
from advtv_cvx.results.files.codecs.index import decode_index, encode_index


def encode_layout(data: Samples, arrays: Arrays) -> Json:
    header: Json = {"dtypes": data.dtypes}
    if data.categories:
        header["categories"] = {
            str(at): category_keys(values) for at, values in data.categories.items()
        }
    if data.image_shape:
        header["image_shape"] = data.image_shape
    if data.has_own_index:
        header["index"] = encode_index(data.index, arrays)
    return header


def decode_layout(header: Json, arrays: Arrays) -> dict[str, Any]:
    """Keywords for ``measured_samples``, which checks that they fit the points."""
    categories = dict(header.get("categories", {}))
    return {
        "dtypes": header.get("dtypes"),
        "categories": {int(at): _decode_categories(keys) for at, keys in categories.items()},
        "image_shape": tuple(header["image_shape"]) if "image_shape" in header else None,
        "index": decode_index(header["index"], arrays) if "index" in header else None,
    }


def _decode_categories(keys: list[Any]) -> Array:
    categories = category_array(keys)
    if category_keys(categories) != keys or len(set(keys)) != len(keys):
        raise ValueError("The categories of a column must be distinct numbers or strings.")
    return categories
