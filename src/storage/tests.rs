//! One contract, held on the local disk and on the real HDFS.
