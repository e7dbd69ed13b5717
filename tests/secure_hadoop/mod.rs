//! HDFS and the metastore with Kerberos, tokens, TLS and two NameNodes, as a machine's own configuration names them.

mod edge;
mod failover;
mod hdfs;
mod kerberos;
mod protection;
mod replies;
mod slow;
mod tls;
