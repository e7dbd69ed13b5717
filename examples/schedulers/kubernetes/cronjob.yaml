# An hourly load, for Kubernetes 1.31 or later. The table must be on HDFS or S3, since a pod's disk goes with it.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: load-eventdata
spec:
  schedule: "5 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      podFailurePolicy:
        rules:
          # These need a person. Status 75 and a kill are tried again.
          - action: FailJob
            onExitCodes: {containerName: beekeep, operator: In, values: [1, 2]}
      template:
        spec:
          restartPolicy: Never
          # Time to commit the batch after SIGTERM.
          terminationGracePeriodSeconds: 90
          securityContext:
            runAsNonRoot: true
            seccompProfile: {type: RuntimeDefault}
          containers:
            - name: beekeep
              # Built from docker/Dockerfile.
              image: registry.example.com/beekeep:0.1.0
              args:
                - load
                - --brokers=kafka1:9092
                - --topic=eventdata
                - --metastore=thrift://hive1:9083
                - --memory=512MiB
                - --threads=2
                - --log-format=json
              # For BEEKEEP_KAFKA_PASSWORD, AWS_ACCESS_KEY_ID and the like.
              envFrom:
                - secretRef: {name: beekeep, optional: true}
              resources:
                requests: {cpu: "1", memory: 768Mi}
                limits: {memory: 768Mi}
              securityContext:
                allowPrivilegeEscalation: false
                readOnlyRootFilesystem: true
                capabilities: {drop: [ALL]}
              # Rows that do not fit in --memory wait here.
              volumeMounts:
                - {name: spill, mountPath: /tmp}
          volumes:
            - {name: spill, emptyDir: {}}
