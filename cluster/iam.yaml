# The rights of the cluster's nodes, as a CloudFormation stack; see docs/cluster.md.
AWSTemplateFormatVersion: "2010-09-09"
Description: Roles for the nodes of a raytrain cluster
Parameters:
  Bucket:
    Type: String
    Description: The name of the bucket for the cache and the runs

Resources:
  BucketPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [s3:ListBucket]
            Resource: {Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}"}
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:AbortMultipartUpload]
            Resource: {Fn::Sub: "arn:${AWS::Partition}:s3:::${Bucket}/*"}

  WorkerRole:  # also for every pod on EKS
    Type: AWS::IAM::Role
    Properties:
      RoleName: raytrain-worker
      ManagedPolicyArns: [{Ref: BucketPolicy}]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: [ec2.amazonaws.com, pods.eks.amazonaws.com]}
            Action: [sts:AssumeRole, sts:TagSession]

  HeadRole:
    Type: AWS::IAM::Role
    Properties:
      RoleName: raytrain-head
      ManagedPolicyArns: [{Ref: BucketPolicy}]
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: [ec2.amazonaws.com]}
            Action: [sts:AssumeRole]
      Policies:
        - PolicyName: autoscaler
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [ec2:DescribeInstances, ec2:DescribeInstanceTypes, ec2:RunInstances]
                Resource: "*"
              - Effect: Allow
                Action: [ec2:CreateTags]
                Resource: "*"
                Condition: {StringEquals: {ec2:CreateAction: RunInstances}}
              - Effect: Allow
                Action: [ec2:CreateTags, ec2:TerminateInstances]
                Resource: "*"
                Condition: {StringEquals: {aws:ResourceTag/ray-cluster-name: raytrain}}
              - Effect: Allow
                Action: [iam:PassRole]
                Resource: {Fn::GetAtt: [WorkerRole, Arn]}
              - Effect: Allow  # to look up the machine image
                Action: [ssm:GetParameters]
                Resource: {Fn::Sub: "arn:${AWS::Partition}:ssm:*::parameter/aws/service/deeplearning/*"}
              - Effect: Allow  # for an account's first spot request
                Action: [iam:CreateServiceLinkedRole]
                Resource: "*"
                Condition: {StringEquals: {iam:AWSServiceName: spot.amazonaws.com}}

  WorkerProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: raytrain-worker, Roles: [{Ref: WorkerRole}]}
  HeadProfile:
    Type: AWS::IAM::InstanceProfile
    Properties: {InstanceProfileName: raytrain-head, Roles: [{Ref: HeadRole}]}
