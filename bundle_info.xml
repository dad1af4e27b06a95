<BundleInfo name="ChimeraX-E2EFold" version="0.1.0" package="chimerax.e2efold"
            minSessionVersion="1" maxSessionVersion="1">
  <Author>The E2EFold developers</Author>
  <Email/>
  <URL/>
  <Synopsis>Predict RNA secondary and 3D structure</Synopsis>
  <Description>See README.md</Description>
  <Categories><Category name="Structure Prediction"/></Categories>
  <AdditionalPackages><Package name="chimerax.e2efold" folder="bundle"/></AdditionalPackages>
  <Classifiers>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold :: Structure Prediction :: Predict the 3D structure of an RNA</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold fit :: Structure Prediction :: Fold an RNA model into a cryo-EM map</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold refine :: Structure Prediction :: Give an RNA model valid chemistry</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold rebuild :: Structure Prediction :: Build part of an RNA model anew</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold inspect :: Structure Prediction :: List an RNA's base pairs and faults, and its fit to a map</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold compare :: Structure Prediction :: Superpose and score an RNA model</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold show :: Structure Prediction :: Show a prediction's colours, pairs, pictures or report</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold save :: Structure Prediction :: Write a prediction and its side files</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold stop :: Structure Prediction :: Stop the running and queued predictions</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold doctor :: Structure Prediction :: Check the installation</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold weights :: Structure Prediction :: List, download or verify weights</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: e2efold templates :: Structure Prediction :: Build or fetch a template library</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Command :: debfold :: Structure Prediction :: Predict the base pairs of an RNA</ChimeraXClassifier>
    <ChimeraXClassifier>ChimeraX :: Tool :: E2EFold :: Structure Prediction :: Predict RNA structure</ChimeraXClassifier>
  </Classifiers>
</BundleInfo>
