import numpy as np
import tensorflow as tf


def read_examples(path, compression):
    out = []
    for record in tf.data.TFRecordDataset(path, compression_type=compression):
        feature = tf.train.Example.FromString(record.numpy()).features.feature
        out.append({
            "Floats": list(feature["x"].float_list.value),
            "Ints": list(feature["y"].int64_list.value),
            "Strings": [s.decode() for s in feature["name"].bytes_list.value],
        })
    return out


def write_examples(path, compression):
    with tf.io.TFRecordWriter(path, compression) as writer:
        for i in range(3):
            example = tf.train.Example()
            example.features.feature["x"].float_list.value.extend([i, i + 0.5])
            example.features.feature["y"].int64_list.value.append(2**60 + i)
            example.features.feature["name"].bytes_list.value.append(f"n{i}".encode())
            writer.write(example.SerializeToString())


def double_arrays(source, target):
    with np.load(source) as arrays:
        np.savez_compressed(target, **{k: np.char.add(v, v) if v.dtype.kind == "U" else v + v for k, v in arrays.items()})


def image_folder(folder, height, width, mode):
    import keras

    ds = keras.utils.image_dataset_from_directory(
        folder, image_size=(height, width), color_mode=mode, shuffle=False, batch_size=100, verbose=False
    )
    images, labels = next(iter(ds))
    return {"Images": images.numpy(), "Labels": labels.numpy(), "Classes": ds.class_names}
